# MTMSN without counting.
base: paper
model: {count: false}
