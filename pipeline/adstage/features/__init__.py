"""One visit to numbers and checks."""
