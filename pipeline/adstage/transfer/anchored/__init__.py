"""The anchored model: the target learns for itself, from priors centred on the source."""
