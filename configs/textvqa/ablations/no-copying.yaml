# Pythia with the OCR branch, but no copying.
base: paper
model: {answers: 8000, copy: false}
