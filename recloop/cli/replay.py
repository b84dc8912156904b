"""`recloop replay`."""

from recloop.cli.options import FromKafka, Json, Name, Plugins, Quiet, Run, ToKafka
from recloop.cli.output import show, tell


def replay(
    run: Run,
    plugins: Plugins = None,
    from_kafka: FromKafka = None,
    to_kafka: ToKafka = None,
    name: Name = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Recompute a run from its log, and exit with 1 at the first difference."""
    from recloop.api.replay import check
    from recloop.progress import RunProgress

    result = check(run, plugins or (), RunProgress("replaying", quiet=quiet), from_kafka, to_kafka, name)
    tell("The checksums, the events and the metrics all agree.")
    show(result, as_json)
