"""A run as one HTML file that opens offline."""

from islands.analysis.report.page import write_report

__all__ = ["write_report"]
