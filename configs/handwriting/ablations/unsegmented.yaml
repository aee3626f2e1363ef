# The default recipe without any use of the symbol segmentation, as the paper trains.
supervision: {guider: 0, symbols: 0, levels: 0}
augment: {swap: 0, graft: 0, reorder: 0}
