"""Cross-validation behind `IslandSearchCV`."""
