"""The lab: named strategies, run many times each on one problem, and what can be said of their differences."""
