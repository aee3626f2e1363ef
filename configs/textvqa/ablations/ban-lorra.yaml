# BAN + LoRRA, with the small vocabulary.
base: paper
model: {grid: null, lorra: {fusion: ban}}
