# The picture alone, with the large vocabulary.
base: paper
model: {answers: 8000, ocr: false, lorra: {question: false}}
