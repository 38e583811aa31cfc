"""The front ends: `optimize`, `Optimizer`, `IslandSearchCV` and `evolve`."""
