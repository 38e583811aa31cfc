"""What can be learnt from runs: statistics, comparisons, plots and the report."""
