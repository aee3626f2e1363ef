# The default, trained twice as long.
validations: 5
train: {steps: 5200}
