"""The built-in algorithms. Each has its entry in `recloop_schemas.settings`."""
