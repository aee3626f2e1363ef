# What `fit` uses when it is given no data: a short run on generated passages, with no download.
validations: 2
data: {generated: 12000}
model:
  text: {model: null, layers: 1, width: 64, frozen_layers: 0}
  reasoner: {width: 64, rounds: 1, dropout: 0}
  encoder: {width: 64, feedforward: 128, dropout: 0}
augment: {generated: 0}
train: {steps: 500, batch_size: 32, lr: 8e-3, lr_scales: {text: 0.3}}
