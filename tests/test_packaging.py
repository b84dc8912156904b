"""Installed outside the checkout, recloop has all its files and its demo runs."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

import recloop

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_the_demo(tmp_path):
    subprocess.run(
        [*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"][
        "wheel"
    ]["packages"]
    sources = {
        str(file.relative_to((ROOT / package).parent))
        for package in packages
        for file in (ROOT / package).rglob("*.*")
        if "__pycache__" not in file.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == sources

    # The new environment borrows this one's libraries, but not its editable install.
    home = tmp_path / "environment"
    venv.create(home)
    (next(home.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run(
        [*PIP, "--python", home / "bin/python", "install", "--no-deps", "--ignore-installed", wheel],
        check=True,
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    page = subprocess.check_output([home / "bin/recloop", "demo"], cwd=tmp_path, env=environment, text=True)

    assert "synthetic" in (tmp_path / page.strip()).read_text()
    for algorithm in ("sknn", "cagh", "gru4rec", "narm"):
        assert recloop.status(tmp_path / "runs/demo" / algorithm).rounds_done[0] == 30
