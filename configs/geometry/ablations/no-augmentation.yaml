# Row 1 of the paper's ablation, which also has no language model.
base: ablations/no-pretraining
augment: {enabled: false}
