"""The events of a run, and the order in which they arise."""
