# MTMSN without the question's gates on the span features.
base: paper
model: {mtmsn: {gating: false}}
