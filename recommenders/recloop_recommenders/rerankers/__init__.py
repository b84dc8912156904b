"""The built-in rerankers. Each has its entry in `recloop_schemas.settings.rerankers`."""
