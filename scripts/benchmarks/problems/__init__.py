"""Objectives and search state that benchmarks pass to adapters, or share with each other."""
