# MTMSN on BERT-large: 5 epochs of the official training set.
base: paper
model:
  text: {model: google-bert/bert-large-uncased}
train: {steps: 15750, batch_size: 24}
