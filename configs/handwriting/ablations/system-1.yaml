# System I: point features, soft attention.
base: ablations/system-2
model: {posterior: false}
