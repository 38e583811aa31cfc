"""From a table to a saved model and its predictions: the work of `islands tune`, `rules` and `predict`."""
