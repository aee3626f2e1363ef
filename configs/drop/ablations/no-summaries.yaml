# MTMSN without the pooled passage and question, hP and hQ.
base: paper
model: {mtmsn: {summaries: false}}
