"""The event log as Kafka topics."""

import logging

# These libraries log every retry as an error. What cannot be retried reaches the user as a `BrokerError`.
for _library in ("aiokafka", "faust", "mode"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
