# Twice the default's layers, more ways to put the OCR right, and more weight on Rosetta's tokens.
model:
  text: {model: sentence-transformers/all-MiniLM-L12-v2}
  rewriting: true
  case: true
augment: {rosetta: 0.08}
train:
  steps: 1600
  batch_size: 32
  lr_scales: {text: 0.08}
validations: 1
