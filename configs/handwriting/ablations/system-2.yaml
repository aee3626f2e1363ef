# System II: point features, posterior attention.
base: paper
model:
  stroke_pooling: false
  decoder: {coverage_kernel: 121}
