# Row 5 of the paper's ablation.
base: paper
model: {structure: false}
