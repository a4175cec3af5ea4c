"""Tasks, folds, metrics, the fitted model and stages."""
