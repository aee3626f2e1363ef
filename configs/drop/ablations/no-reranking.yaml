# MTMSN with the beam's best expression as it is.
base: paper
model: {mtmsn: {rerank: false}}
