"""SQL views, metrics and the report."""
