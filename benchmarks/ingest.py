"""Reading a log the size of Last.fm 1K, against a bare DuckDB read and sort of the same file.

usage: python benchmarks/ingest.py [ROWS]

Writes a synthetic log in that layout (140 bytes a row) to the temporary folder, and a tenth of it, which is
also saved as CSV, JSON lines and a JSON array. Exits 1 unless reading takes at most 1.5 times DuckDB's time
and under 3 GB, with and without `where`, grows about linearly, and JSON takes at most 3 times as long as CSV.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

ROWS = 20_000_000
USERS = 1000

# Newest first, a pause every 17 plays, a long tail of tracks, and some without ids.
WRITE = """
copy (
    select
        'user_' || lpad((play // $each)::text, 6, '0'),
        strftime(
            make_timestamp((1240000000 - play % $each * 240 - play % $each // 17 * 9000) * 1000000),
            '%Y-%m-%dT%H:%M:%SZ'
        ),
        case when track // 9 % 20 > 0 then md5('artist' || track // 9)::uuid end,
        'Synthetic artïst ' || track // 9,
        case when track % 9 > 0 then md5('track' || track)::uuid end,
        'Synthetic track ' || track
    from (select play, ($tracks * (hash(play) / 2 ** 64) ** 3)::int as track from range($rows) plays(play))
) to $path (header false, delimiter '\t', quote '')
"""
BARE = """
import duckdb
duckdb.execute(
    "create table plays as from read_csv(?, delim = '\t', quote = '', header = false) order by 1, 2",
    [sys.argv[1]],
)
"""
RESAVE = """
copy (
    from read_csv($source, delim = '\t', quote = '', all_varchar = true,
        names = ['user', 'time', 'artist_id', 'artist', 'track_id', 'track'])
) to $path ({options})
"""
FORMATS = {"CSV": "format csv", "JSON lines": "format json", "JSON array": "format json, array true"}
OURS = """
from recloop_ingest.load import load
from recloop_schemas.settings.data import DataSettings
load(sys.argv[1], settings=DataSettings(where={where!r}))
"""
WHERE = "artist_id is not null and time >= '2009-01-01'"
PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"


def measure(program: str, path: Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of a new process, its imports included."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", f"import sys\n{program}\n{PEAK}", path])
    return time.perf_counter() - start, int(peak.split()[-1]) * 1024 / 1e9


def against_duckdb(path: Path, rows: int) -> tuple[float, bool]:
    sizes = {"rows": rows, "each": rows // USERS, "tracks": rows * 3 // 40}
    duckdb.execute(WRITE, {**sizes, "path": str(path)})
    bare, bare_peak = measure(BARE, path)
    print(f"{rows:,} rows: DuckDB {bare:.1f} s, {bare_peak:.2f} GB")
    results = {where: measure(OURS.format(where=where), path) for where in (None, WHERE)}
    for where, (seconds, peak) in results.items():
        name = "recloop with where" if where else "recloop"
        print(f"  {name} {seconds:.1f} s, {peak:.2f} GB; ratio {seconds / bare:.2f}")
    return results[None][0], all(seconds <= 1.5 * bare and peak < 3 for seconds, peak in results.values())


def json_against_csv(source: Path) -> bool:
    seconds, path = {}, source.with_name("resaved")
    for name, options in FORMATS.items():
        duckdb.execute(RESAVE.format(options=options), {"source": str(source), "path": str(path)})
        seconds[name], peak = measure(OURS.format(where=None), path)
        print(f"  {name} {seconds[name]:.1f} s, {peak:.2f} GB; to CSV {seconds[name] / seconds['CSV']:.2f}")
    return max(seconds.values()) <= 3 * seconds["CSV"]


def main(rows: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plays.tsv")
        tenth, _ = against_duckdb(path, rows // 10)
        json_is_quick = json_against_csv(path)
        whole, is_quick = against_duckdb(path, rows)
    print(f"Ten times the rows took {whole / tenth:.1f} times as long")
    return is_quick and json_is_quick and whole <= 13 * tenth


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else ROWS))
