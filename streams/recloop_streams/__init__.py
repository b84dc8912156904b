"""The event log, as a folder and as Kafka topics."""
