# MTMSN without the encoder's CLS vector.
base: paper
model: {mtmsn: {cls: false}}
