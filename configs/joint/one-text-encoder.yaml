# DROP and TextVQA on one text encoder:
#   mmreason fit --task drop --task textvqa --config one-text-encoder --data drop=PATH --data textvqa=PATH
model:
  text: {model: sentence-transformers/all-MiniLM-L6-v2, layers: 4, frozen_layers: 2}
train: {steps: 1400}
drop:
  weight: 1
textvqa:
  weight: 1
  train: {batch_size: 32}
