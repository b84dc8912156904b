"""Measuring a pipeline's next-item accuracy with no simulation, and searching its settings."""
