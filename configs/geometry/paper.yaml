# PGPSNet (Zhang, Yin and Liu, IJCAI 2023) with its sizes and schedule. An epoch of PGPS9K is 63 steps.
seed: 202302
validations: 20
model:
  view: tokens
  width: 256
  feature_dropout: 0
  encoder:
    name: transformer
    width: 256
    layers: 6
    heads: 8
    feedforward: 1024
    dropout: 0.2
    inner_dropout: 0.2
    input_dropout: 0.1
    norm_first: false
    positions: true
  vision: {name: timm, model: resnet18, arguments: {layers: [1, 1, 1, 1]}, mean: 0.85, std: 0.3}  # ResNet-10
  mixer: {name: bigru, width: 512, layers: 2, dropout: 0.2}
  decoder: {name: gru, width: 512, layers: 2, dropout: 0.2}
  head: {name: self_limited, scoring: additive}
augment:
  enabled: true
label_smoothing: 0
pretrain:  # 4,000 epochs, 40 of them warm-up
  steps: 252000
  batch_size: 128
  lr: 5e-4
  warmup: 0.01
  warmup_from: 0.3333
  decay: milestones
  milestones: [0.25, 0.5, 0.75]
  milestone_factor: 0.4
train:  # 540 epochs, 40 of them warm-up; the rate halves at 160, 280, 360, 440 and 500
  steps: 34020
  batch_size: 128
  optimizer: adamw
  lr: 1e-3
  lr_scales: {embedding: 0.1, encoder: 0.1}
  weight_decay: 0.01
  clip: 0
  warmup: 0.074
  warmup_from: 0.3333
  decay: milestones
  milestones: [0.296, 0.519, 0.667, 0.815, 0.926]
  milestone_factor: 0.5
search: {grammar: false, verify: false}
