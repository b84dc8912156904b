"""`recloop inspect`."""

import json
from typing import Any

from recloop.cli.data_flags import with_data_flags
from recloop.cli.options import Config, Data, Json, Set, Test
from recloop.cli.output import tell
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.text import counted, printable


@with_data_flags
def inspect(
    data: Data,
    test: Test = None,
    config: Config = None,
    overrides: Set = None,
    as_json: Json = False,
    *,
    data_flags: dict[str, Any],
) -> None:
    """Show how a log is read: layout, columns, first rows, sizes, dropped rows and warnings."""
    from recloop.configure import assignments, configure, refuse_unused
    from recloop_ingest.load import load

    plan = configure(config, {"data": data_flags}, assignments(overrides))
    if left_aside := refuse_unused("inspect", ["data"], config, assignments(overrides)):
        tell(left_aside)
    _, reading = load(data, test, plan.data)
    print(json.dumps(reading.model_dump(), indent=2) if as_json else _describe(reading))


def _describe(reading: IngestReport) -> str:
    lengths = reading.session_lengths
    sections = {
        "Source": reading.source,
        "Layout": [reading.kind],
        "Columns": [f"{role}: {column}" for role, column in reading.columns.items()],
        "Where": [reading.where] if reading.where else [],
        "First rows": [
            f"{row.place}: {f'{row.owner}, ' * bool(row.owner)}{reading.when(row)}, {row.item}"
            for row in reading.first_rows
        ],
        "Size": [
            f"{reading.size}, {counted(reading.artists, 'artist')}, {counted(reading.users, 'known user')}"
        ],
        "Time span": [reading.time_span],
        "Sessions": [
            reading.cut,
            f"{lengths.min:,} to {lengths.max:,} plays, median {lengths.median:g}, mean {lengths.mean:.1f}",
        ],
        "Gini of plays": [f"{reading.gini:.3f}"],
        "Training": [str(reading.train)],
        "Held out": [str(reading.test) if reading.test.sessions else "nothing"],
        "Dropped": [str(drop) for drop in reading.drops] or ["nothing"],
        "Repeats": [f"{counted(reading.repeats, 'play')} kept that equal another in session, item and time"]
        * bool(reading.repeats),
        "Warnings": reading.warnings,
    }
    return "\n".join(
        f"{'' if number else heading:<15}{printable(line)}"
        for heading, lines in sections.items()
        for number, line in enumerate(lines)
    )
