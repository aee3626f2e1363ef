# System I with TAP's attention guider, which needs the symbol segmentation.
base: ablations/system-1
supervision: {guider: 0.1}
