# System III: stroke features, soft attention. System IV is paper.yaml.
base: paper
model: {posterior: false}
