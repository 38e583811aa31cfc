"""The digest formats behind `islands.runs.fingerprint`."""
