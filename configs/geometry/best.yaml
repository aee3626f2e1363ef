# Nothing that we tried beats the default on the holdout; the task card lists it.
base: default
