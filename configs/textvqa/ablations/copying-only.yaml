# Pythia + LoRRA with no vocabulary.
base: paper
model: {answers: 0}
