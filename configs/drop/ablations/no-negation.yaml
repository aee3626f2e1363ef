# MTMSN without 100 minus a number.
base: paper
model: {negation: false}
