# What `fit` uses when it is given no data: a short run of a small model on generated problems.
validations: 2
model:
  encoder: {layers: 3}
train: {steps: 600, batch_size: 32}
