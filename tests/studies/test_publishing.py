"""From a study to a paper: its figures, and its tables compiled by TeX."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

import recloop
from recloop.cli import app
from tests import support
from tests.analytics.handmade import HOSTILE, write_run
from tests.kafka.running import skip

pytestmark = pytest.mark.slow

NAME = r"[5% & $x_1$ \relax"
TOP = "select iteration, count(distinct item_id) as value from probes where rank = 1 group by 1"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    design = {
        "data": support.TRAIN.assign(side=np.where(support.TRAIN.ArtistId % 2, "odd", "even")),
        "test": support.TEST.assign(side=np.where(support.TEST.ArtistId % 2, "odd", "even")),
        "rounds": 6,
        "seeds": 3,
        "metrics": ["share:side=odd", "popularity", "f1", "top"],
        "measures": {"top": TOP},
        "margins": {"f1": 0.5},
        "arms": {"plain": {}, NAME: {"rerank": "exposure"}},
    }
    recloop.study(design, out := tmp_path_factory.mktemp("study"), attributes="side", jobs=1, quiet=True)
    return out


def invoked(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_lines_and_bands_are_the_summary(study):
    metrics = ["share:side=odd", "top", "f1", "listen_gini"]
    figure, summary = recloop.plot(study, metrics=metrics), recloop.sql(study, "from summary")
    assert isinstance(figure, Figure)
    assert figure.get_figwidth() == 7
    for axes, metric in zip(figure.axes, metrics, strict=True):
        for arm, line, band in zip(["plain", NAME], axes.lines, axes.collections, strict=False):
            rows = summary[(summary.arm == arm) & (summary.metric == metric)]
            assert line.get_xydata().tolist() == rows[["iteration", "mean"]].to_numpy().tolist()
            edge = band.get_paths()[0].vertices
            ends = [(min(ys := edge[edge[:, 0] == at, 1]), max(ys)) for at in rows.iteration]
            assert np.allclose(ends, rows[["low", "high"]].T.fillna(rows["mean"]).T)
        assert len(axes.collections) == 2
    first, second, real = figure.axes[0].lines
    assert first.get_marker() != second.get_marker()
    assert first.get_linestyle() != second.get_linestyle()
    run = study / "runs/plain-seed0"
    assert (
        real.get_ydata()[0] == recloop.sql(run, "from exposure_by('side') where value = 'odd'").play_share[0]
    )


def test_on_the_callers_axes_with_a_new_measure(study):
    runs, mine = sorted(study.glob("runs/plain-*")), Figure()
    left, right = mine.subplots(1, 2)
    assert recloop.plot(runs, measures={"doubled": TOP.replace("count", "2 * count")}, ax=right) is mine
    assert not left.lines
    assert [text.get_text() for text in right.get_legend().texts] == [run.name for run in runs]
    assert list(right.lines[1].get_ydata()) == list(2 * recloop.sql(runs[1], f"{TOP} order by 1").value)
    for message, options in {
        "one for each panel: gini, f1": {"metrics": ["gini", "f1"], "ax": left},
        "there is no metric 'gyni'": {"metrics": "gyni"},
        "there is no arm 'other'": {"arms": "other"},
        "nothing to show in new_share": {"metrics": "new_share"},
        "no item has the attribute": {"metrics": "share:colour=red"},
        "must end in .pdf": {"out": "figure.doc"},
    }.items():
        with pytest.raises(recloop.InputError, match=message):
            recloop.plot(study, **options)


def test_runs_that_cannot_be_compared_are_drawn_with_a_warning(study, tmp_path):
    other = write_run(tmp_path, [[0, 1]], [[[0]], [[1]]])
    with pytest.warns(
        UserWarning, match="compared in Gini: they differ in their data|stayed empty"
    ) as warned:
        recloop.plot([other, study / "runs/plain-seed0"], "gini")
    assert "differ in their data" in str(warned[0].message)


def test_files_have_a_columns_width(study, tmp_path):
    invoked("plot", study, "--metrics", "gini,f1", "--columns", 1, "--out", tmp_path / "narrow.png")
    assert Image.open(tmp_path / "narrow.png").width == 990
    invoked(
        "plot", study, "--figure", "lorenz", "--arm", "plain", "--columns", 2, "--out", tmp_path / "wide.svg"
    )
    assert 'width="504pt"' in (tmp_path / "wide.svg").read_text()


def test_tables_and_a_figure_compile_and_fit_a_page(study, tmp_path):
    if not shutil.which("pdflatex"):
        skip("this needs pdflatex with the booktabs package")
    invoked("plot", study, "--measure", f"mine={TOP}", "--metrics", "gini", "--out", tmp_path / "figure.pdf")
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()
    tables = {file.stem: file.read_text("utf-8") for file in study.glob("report/tables/*.tex")}
    texts = ", ".join("'{}'".format(text.replace("'", "''")) for text in [*HOSTILE[:4], "é ~^|*"])
    for name, query in {
        "whole": "from comparison",
        "part": "select metric, difference, low, high, p_holm, verdict from comparison "
        "where metric = 'popularity'",
        "any": f"select unnest([{texts}]) as a_b, -1234.5678 as x, -1e-9 as tiny, "
        "2027 as year, null::int as gini",
    }.items():
        tables[name] = invoked("sql", study, query, "--format", "latex")
    opening = (
        r"\documentclass{article}\usepackage{booktabs,graphicx}\textwidth7in\parindent0pt\begin{document}"
    )
    body = [opening, r"\includegraphics{figure}\small", *tables.values(), r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n\n".join(body), "utf-8")
    said = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (said.returncode, "Overfull \\hbox" in said.stdout) == (0, False), said.stdout

    (row,) = recloop.sql(study, "from comparison where metric = 'popularity'").itertuples()
    assert row.verdict == "lower"
    difference, low, high = (f"$-${-value:.2f}" for value in (row.difference, row.low, row.high))
    assert f"Popularity & {difference} & {{[}}{low}, {high}{{]}} &" in tables["part"]
    assert "Metric & Difference & Interval" in tables["part"]
    assert re.search(
        rf"Popularity & {row.baseline_mean:.2f}\\phantom.*downarrow. lower", tables["comparison"]
    )
    assert rf"{row.mean:.2f}\rlap{{$^{{\downarrow}}$}}" in tables["last-iteration"]
    assert r"& $-$1,235 & $-$1${\times}10^{-9}$ & 2027 &  \\" in tables["any"]
