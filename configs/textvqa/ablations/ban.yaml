# BAN, with the large vocabulary.
base: paper
model: {answers: 8000, ocr: false, grid: null, lorra: {fusion: ban}}
