# MTMSN (EMNLP 2019) on BERT-base, with the sizes and schedule of its authors' code.
seed: 42
validations: 10
model:
  design: mtmsn
  text:
    model: google-bert/bert-base-uncased
    layers: null
    dropout: 0.1
    inner_dropout: 0.1
    frozen_words: false
    frozen_layers: 0
  spans: {paired: false, length_penalty: 0.05, suppress: text}
  encoder: null
augment: {comparisons: 0, generated: 0}
train:  # 10 epochs of the official training set
  steps: 63000
  batch_size: 12
  together: 1
  optimizer: adamw
  lr: 3e-5
  lr_scales: {text: 1}
  weight_decay: 0.01
  clip: 1
search: {batch_size: 16}
