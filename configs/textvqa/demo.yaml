# What `fit` uses when it is given no data: a short run on generated scenes, with no download.
data: {generated: 8000}
model:
  text: {model: null, layers: 2, width: 96, frozen_layers: 0}
  grid: null
  width: 96
train: {steps: 1200, batch_size: 32, lr: 2e-3, lr_scales: {text: 0.5}}
