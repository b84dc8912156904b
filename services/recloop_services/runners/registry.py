"""From a command's arguments to the runner that they name."""

from pathlib import Path

from recloop_schemas.errors import InputError
from recloop_services.runners.embedded import EmbeddedRunner
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_services.runners.protocol import Runner


def runner_for(run: Path, broker: str | None, name: str | None = None, replicas: int | None = None) -> Runner:
    if broker is not None and broker != "none":
        return KafkaRunner.of(run, broker, name, replicas)
    if name is not None or replicas is not None:
        raise InputError("--name, --replicas and --no-services are for runs on Kafka: add --broker HOST:PORT")
    return EmbeddedRunner()


def last_runner(
    run: Path, broker: str | None, name: str | None = None, replicas: int | None = None
) -> Runner:
    """As `runner_for`, with what the arguments leave open as it was the last time."""
    if broker == "none" or not (before := KafkaRunner.last_of(run)):
        return runner_for(run, broker, name, replicas)
    from recloop_streams.kafka.connection import Broker

    if broker is None and Broker(before.broker).has_secrets:
        raise InputError(
            f"credentials are not sent to a broker on a folder's word; "
            f"if you trust it, add --broker {before.broker}"
        )
    return runner_for(
        run,
        before.broker if broker is None else broker,
        before.name if name is None else name,
        before.replicas if replicas is None else replicas,
    )
