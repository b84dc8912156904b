"""Python as it is used in a notebook: cells run twice, classes defined on the spot, and slips of the hand."""

import inspect
import re
import shutil
import sys
import threading
from types import ModuleType

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import recloop
from recloop_analytics.comparison import COMPARISON
from tests import support
from tests.snippets import ROOT

CELL = """
SKIPPED = {skipped}

class Skip:
    def __init__(self, more):
        super().__init__()
        self.more = more

    def rerank(self, pool, length, context):
        return pool[:, SKIPPED + self.more :][:, :length]
"""


@pytest.fixture
def cell(monkeypatch):
    """Defines the class anew, as a notebook does."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))

    def cell(skipped=0):
        exec(CELL.format(skipped=skipped), vars(main))
        return main.Skip

    return cell


def times(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*.parquet")}


def test_the_same_input_gives_the_run_back_or_carries_it_on(tmp_path):
    first = support.run(tmp_path, rounds=3)
    written = times(tmp_path)
    pd.testing.assert_frame_equal(support.run(tmp_path, rounds=3), first)
    assert times(tmp_path) == written
    (tmp_path / "control/closed/accuracy-0001.json").unlink()
    support.run(tmp_path, rounds=6)
    support.run(tmp_path.with_name(f"{tmp_path.name}-whole"), rounds=6)
    assert support.digest(tmp_path) == support.digest(tmp_path.with_name(f"{tmp_path.name}-whole"))


def test_other_input_is_refused_until_the_run_is_replaced(tmp_path):
    support.run(out := tmp_path / "run", rounds=3)
    recloop.report(out)
    before = support.digest(out)
    for reason, other in {
        "seed is 0, not 1": {"seed": 1, "rounds": 3},
        "other data": {"min_item_plays": 3, "rounds": 3},
        "3 rounds, more than 2": {"rounds": 2},
    }.items():
        with pytest.raises(recloop.InputError, match=f"{reason}.*replace=True"):
            support.run(out, **other)
    with pytest.raises(recloop.InputError, match="no column 'typo'"):
        support.run(out, replace=True, item_column="typo")
    (mine := out / "notes.txt").touch()
    with pytest.raises(recloop.InputError, match=r"other files beside its run, such as notes\.txt"):
        support.run(out, replace=True)
    assert support.digest(out) == before
    mine.unlink()
    support.run(out, seed=1, rounds=2, replace=True)
    support.run(tmp_path / "new", seed=1, rounds=2)
    assert {f.relative_to(out) for f in out.rglob("*")} == {
        f.relative_to(tmp_path / "new") for f in (tmp_path / "new").rglob("*")
    }
    assert support.digest(out) == support.digest(tmp_path / "new")


def test_an_object_is_the_same_only_with_the_same_attributes_and_variables(cell, tmp_path):
    first = support.run(tmp_path, rerank=cell()(1), rounds=3)
    pd.testing.assert_frame_equal(support.run(tmp_path, rerank=cell()(1), rounds=3), first)
    for skipped, more in (0, 2), (5, 1):
        with pytest.raises(recloop.InputError, match="its attributes, or the variables that it reads"):
            support.run(tmp_path, rerank=cell(skipped)(more), rounds=3)


@pytest.mark.slow
def test_a_study_of_objects_from_a_dict(cell, tmp_path):
    def study(*rerankers, rounds=3, **options):
        design = {"data": support.TRAIN, "test": support.TEST, "seeds": range(2), "rounds": rounds}
        design["grid"] = {"rerank": ["none", *rerankers]}
        return recloop.study(design, tmp_path / "study", jobs=1, quiet=True, **options)

    skip = cell()
    result = study(skip(0), skip(9))
    assert result[result.metric == "gini"].set_index("arm").difference.astype(bool).to_dict() == {
        "Skip": False,
        "Skip#2": True,
    }
    support.run(tmp_path / "alone", rerank=skip(9), rounds=3, seed=1)
    assert support.digest(tmp_path / "study/runs/skip-2-seed1") == support.digest(tmp_path / "alone")
    written, skip = times(tmp_path / "study"), cell()
    pd.testing.assert_frame_equal(study(skip(0), skip(9)), result)
    assert times(tmp_path / "study") == written
    with pytest.raises(recloop.InputError, match=r"2 runs .* another version of <object>:Skip .*redo=True"):
        study(skip(1))
    with pytest.raises(recloop.InputError, match=r"more than 0.*replace=True"):
        study(skip(0), rounds=0)
    assert set(study(skip(1), rounds=0, replace=True)["round"]) == {0}
    with pytest.raises(recloop.InputError, match="a copy of <object>:Skip, and none can be made"):
        study(skip(threading.Lock()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recloop.run(support.TRAIN, None), r"run\(\) takes a path as out, not None"),
        (lambda: recloop.run(support.TRAIN), "missing a required argument: 'out'"),
        (lambda: support.run("x", round=3), "no argument 'round'; the nearest is 'rounds'"),
        (lambda: support.run("x", rounds=[3]), "a whole number as rounds, not a list"),
        (lambda: support.run("x", algorithm=5), "algorithm takes a name, an import path or an object"),
        (lambda: support.run("x", rerank=dict), r"dict is a class; give an object of it"),
        (lambda: recloop.run(5, "x"), "a log is a path"),
        (lambda: recloop.sql(support.TRAIN, "from items"), "a path or a list as run, not a DataFrame"),
        (lambda: recloop.sql([1], "from items"), "a path or a list as run"),
        (lambda: recloop.sql(iter([1]), "from items"), "a path or a list as run"),
        (lambda: recloop.report(["a", "b"]), "a path as runs, not a list"),
        (lambda: recloop.study(["a"], "x"), "a path or a dict as file"),
        (lambda: recloop.resume("x", plugins="a:B"), "a list as plugins, not 'a:B'"),
        (lambda: recloop.evaluate(support.TRAIN, settings="k=3"), "a dict as settings"),
    ],
)
def test_a_wrong_argument_gets_a_sentence(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(recloop.InputError, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_docstrings_name_the_columns(finished):
    for function, columns in {
        recloop.run: recloop.sql(finished, "from metrics").columns,
        recloop.study: COMPARISON.names,
        recloop.status: recloop.status(finished).columns,
        recloop.evaluate: recloop.evaluate(support.TRAIN, quiet=True).columns,
        recloop.generate: recloop.generate(sessions=50).columns,
    }.items():
        assert set(columns) <= set(re.findall("`(.*?)`", inspect.getdoc(function)))


@pytest.mark.slow
def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(shutil.copy(ROOT / "examples/tutorial.ipynb", tmp_path), 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert any(
        re.search(r"gini.*\b(higher|lower)\b", output.get("data", {}).get("text/plain", ""), re.S)
        for output in outputs
    )
    assert not [output for output in outputs if "Warning" in output.get("text", "")]
    assert (tmp_path / "long-tail.pdf").read_bytes().startswith(b"%PDF")
