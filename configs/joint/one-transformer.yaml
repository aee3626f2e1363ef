# All four tasks on one transformer. Each keeps its own layers into and out of it.
#   mmreason fit --task geometry --task handwriting --task drop --task textvqa --config one-transformer --data ...
model:
  encoder: {name: transformer, width: 128, layers: 4, heads: 4, feedforward: 256, relation_width: 32, dropout: 0.1}
train: {steps: 3200}
geometry: {weight: 1}
handwriting: {weight: 1}
drop:
  weight: 0.3  # these two have a loss for each question, not for each token
  model:
    reasoner: {rounds: 1}
  train: {batch_size: 16}
textvqa:
  weight: 0.3
  model:
    text: {layers: 4, frozen_layers: 2}  # as DROP's, so that the two share it as well
  train: {batch_size: 16}
