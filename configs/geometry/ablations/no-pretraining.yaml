# Row 4 of the paper's ablation: no language model, so the summed embeddings feed the GRU.
base: paper
model: {encoder: null}
pretrain: {steps: 0}
train:
  lr_scales: {embedding: 1, encoder: 1}
