"""The real log in memory: arrays, the dataset, and the report on how it was read."""
