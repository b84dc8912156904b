"""Reading a log the size of Last.fm 1K, against a bare DuckDB read and sort of the same file.

usage: python benchmarks/ingest.py [ROWS]

Writes a synthetic log in that layout (140 bytes a row) to the temporary folder, and a tenth of it.
Exits 1 unless reading takes at most three times DuckDB's time, under 4 GB, and grows about linearly.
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
OURS = """
from recloop_ingest.load import load
print(load(sys.argv[1])[1].brief(), file=sys.stderr)
"""
PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"


def measure(program: str, path: Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of a new process, its imports included."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", f"import sys\n{program}\n{PEAK}", path])
    return time.perf_counter() - start, int(peak.split()[-1]) * 1024 / 1e9


def main(rows: int) -> bool:
    seconds = []
    for size in (rows // 10, rows):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "plays.tsv")
            sizes = {"rows": size, "each": size // USERS, "tracks": size * 3 // 40}
            duckdb.execute(WRITE, {**sizes, "path": str(path)})
            (bare, bare_peak), (ours, peak) = measure(BARE, path), measure(OURS, path)
        seconds.append(ours)
        print(
            f"{size:,} rows: recloop {ours:.1f} s, {peak:.2f} GB; "
            f"DuckDB {bare:.1f} s, {bare_peak:.2f} GB; ratio {ours / bare:.2f}"
        )
    print(f"Ten times the rows took {seconds[1] / seconds[0]:.1f} times as long")
    return ours <= 3 * bare and peak < 4 and seconds[1] <= 13 * seconds[0]


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else ROWS))
