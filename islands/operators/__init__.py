"""Crossover, mutation and selection: plain functions on batches, which take a random generator."""
