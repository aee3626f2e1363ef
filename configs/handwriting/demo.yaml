# What `fit` uses when it is given no data: a short run of a small model on generated expressions.
validations: 2
model:
  channels: 0
  encoder: {layers: 2}
augment: {graft: 0, reorder: 0}
train: {steps: 500, batch_size: 32}
