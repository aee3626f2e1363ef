# MTMSN with one span an answer.
base: paper
model: {spans: {max_spans: 1}}
