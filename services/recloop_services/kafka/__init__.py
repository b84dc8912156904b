"""The five services as processes on Kafka, and the supervisor that starts them."""
