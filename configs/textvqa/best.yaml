# A base-size encoder, more ways to put the OCR right, and more weight on Rosetta's tokens.
model:
  text: {model: sentence-transformers/all-mpnet-base-v2, frozen_layers: 3}
  rewriting: true
  case: true
augment: {rosetta: 0.08}
train:
  steps: 1600
  batch_size: 32
  lr: 1e-3
  lr_scales: {text: 0.07}
validations: 1
checkpoint_seconds: 900  # a checkpoint is a gigabyte
