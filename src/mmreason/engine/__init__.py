"""The task contract, and fitting, evaluating, predicting, saving and loading for any task."""
