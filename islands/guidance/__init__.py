"""Screening, racing and the evaluation protocol. Estimates guide the search, and are never reported as scores."""
