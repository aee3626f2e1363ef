# Row 2 of the paper's ablation, which also has no language model.
base: ablations/no-pretraining
model: {self_limited: false}
