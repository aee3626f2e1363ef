# Row 3 of the paper's ablation.
base: ablations/no-pretraining
model: {structure: false}
