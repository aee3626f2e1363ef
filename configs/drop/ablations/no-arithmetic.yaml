# MTMSN without addition and subtraction.
base: paper
model: {arithmetic: false}
