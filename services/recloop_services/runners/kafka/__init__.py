"""The runner on Kafka. A file named after a service holds what that service needs to run there."""
