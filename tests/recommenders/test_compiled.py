import subprocess
import sys

INNER = """
from recloop_recommenders.compiled import inner_kernel
from recloop_toy.constants import FACTOR

@inner_kernel
def scaled(x):
    return FACTOR * x
"""
OUTER = """
from recloop_recommenders.compiled import kernel
from recloop_toy import inner

@kernel
def answer(x):
    return inner.scaled(x)
"""
ASK = "from recloop_toy.outer import answer; print(answer(1), answer.stats.cache_hits.total())"


def test_a_cached_kernel_is_compiled_again_when_a_file_behind_it_changes(tmp_path):
    def answer_and_cache_hits():
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path, text=True).split()

    (package := tmp_path / "recloop_toy").mkdir()
    for name, source in {"__init__": "", "constants": "FACTOR = 2", "inner": INNER, "outer": OUTER}.items():
        (package / f"{name}.py").write_text(source)
    assert answer_and_cache_hits() == ["2", "0"]
    assert answer_and_cache_hits() == ["2", "1"]
    (package / "constants.py").write_text("FACTOR = 3")
    assert answer_and_cache_hits() == ["3", "0"]
