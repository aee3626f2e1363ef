# Pictures of the strokes and new expressions, over a longer run.
validations: 5
model: {channels: 24}
augment: {graft: 0.5, reorder: 0.03}
train: {steps: 5200}
