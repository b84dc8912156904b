"""The five services, each plain code from events to events, and the runners that carry their events."""
