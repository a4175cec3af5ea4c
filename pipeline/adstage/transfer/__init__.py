"""Transfer classifiers with scikit-learn's interface."""
