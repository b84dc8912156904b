"""The shapes that every other package shares: settings, events, arrays and errors."""
