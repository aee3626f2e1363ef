# No other recipe has been trained to a higher score on the holdout.
base: default
