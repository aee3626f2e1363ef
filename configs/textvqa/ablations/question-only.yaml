# The question alone, with the large vocabulary.
base: paper
model: {answers: 8000, ocr: false, pictures: false}
