"""Training channel estimators."""
