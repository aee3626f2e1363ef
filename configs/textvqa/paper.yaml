# Pythia + LoRRA (CVPR 2019) with the small vocabulary, and the schedule of its authors' code.
validations: 24
model:
  design: lorra
  answers: 3996
  min_count: 1
  text: null
  grid: {name: timm, model: resnet152, size: 448}
  regions: {name: detector, model: facebook/detr-resnet-50}  # unless data.regions names MMF's feature files
augment: {repair: 0}
train:
  steps: 24000
  batch_size: 128
  bucket: 1
  optimizer: adamax
  lr: 0.01
  lr_scales: {text: 1, fc7: 0.1}
  weight_decay: 0
  clip: 0.25
  warmup: 0.04167
  warmup_from: 0.2
  decay: milestones
  milestones: [0.5833]
  milestone_factor: 0.01
