# Pythia + LoRRA with the small vocabulary, which is the paper's best row.
base: paper
model: {answers: 3996}
