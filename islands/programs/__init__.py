"""An external program as an objective: the work of `islands run`."""
