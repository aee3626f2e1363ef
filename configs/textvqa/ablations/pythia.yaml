# Picture and question, with the large vocabulary.
base: paper
model: {answers: 8000, ocr: false}
