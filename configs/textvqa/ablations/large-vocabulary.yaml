# Pythia + LoRRA with the large vocabulary.
base: paper
model: {answers: 8000}
