# Also trains on solved problems turned round, and hides more of each problem's features.
model: {feature_dropout: 0.15}
augment: {reask: true}
train: {steps: 5000}
