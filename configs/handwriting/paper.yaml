# Stroke posterior attention (ICPR 2020), its System IV. Sizes and optimiser are TAP's, which the paper builds on.
validations: 20
model:
  view: points
  stroke_pooling: true
  posterior: true
  encoder: {name: pooled_bigru, width: 500, layers: 4, poolings: 2}
  decoder:
    name: conditional_gru
    width: 256
    attention_width: 500
    output_width: 128
    coverage_kernel: 11  # strokes are few; over points, TAP has 121
    coverage_channels: 256
    dropout: 0
supervision: {guider: 0, look_ahead: false, symbols: 0, levels: 0}
augment: {distortion: 0, swap: 0, graft: 0, reorder: 0}
train:  # 100 epochs of CROHME. TAP cuts ε tenfold when validation stalls, which about cuts its steps threefold.
  steps: 110500
  batch_size: 8
  even_lengths: false
  optimizer: adadelta
  lr: 1
  weight_decay: 0
  clip: 1000
  warmup: 0
  decay: milestones
  milestones: [0.6, 0.8]
  milestone_factor: 0.316
search: {per_token: true, margin: 30}
