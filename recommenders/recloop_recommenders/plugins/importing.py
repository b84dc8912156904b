"""Importing a plug-in's code as it is on disk now, with the files beside it."""

import importlib
import importlib.util
import runpy
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from recloop_recommenders.plugins.sources import is_library, source_files, source_hash


class _Siblings:
    """Finds what a plug-in's file imports from its own folder.

    Putting the folder on `sys.path` would let its other files stand in for libraries, and would mix up the
    `helpers.py` of one plug-in with that of another.
    """

    def __init__(self) -> None:
        self.folders: dict[str, Path] = {}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self.folders[name])]) if name in self.folders else None


_siblings = _Siblings()
_imported: dict[str, str] = {}
"""The hash of each module's file when a plug-in last asked for it."""


def files_of(source: str) -> dict[str, Path]:
    """The source files behind `file.py` or `module`, by module name."""
    if source.endswith(".py"):
        return source_files(Path(source), "__plugin__")
    # Unlike `python`, an installed command does not look for modules in the current folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if source in sys.modules:
        origin = getattr(sys.modules[source], "__file__", None)
    else:
        importlib.invalidate_caches()
        origin = (spec := importlib.util.find_spec(source)) and spec.origin
    readable = origin and origin.endswith(".py") and Path(origin).is_file()
    return source_files(Path(str(origin)), source) if readable else {}


def namespace_of(source: str) -> Mapping[str, Any]:
    """The names that `file.py` or `module` defines."""
    files = files_of(source)
    if is_file := source.endswith(".py"):
        folder = files.pop("__plugin__").parent
        files = {name: file for name, file in files.items() if not is_library(name.partition(".")[0])}
        _siblings.folders |= {name.partition(".")[0]: folder for name in files}
        if _siblings not in sys.meta_path:
            sys.meta_path.insert(0, _siblings)
    _forget_if_changed(files, anywhere_else=is_file)
    # Compiled files are matched by size and second, so one could outlive a quick edit.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    finally:
        sys.dont_write_bytecode = before


def _forget_if_changed(files: Mapping[str, Path], *, anywhere_else: bool) -> None:
    """Have the modules imported anew if one was edited or, with `anywhere_else`, came from another folder."""
    hashes = {name: source_hash(file) for name, file in files.items() if name != "__main__"}

    def is_stale(name: str) -> bool:
        origin = Path(getattr(sys.modules[name], "__file__", None) or "").resolve()
        return _imported.get(name, hashes[name]) != hashes[name] or (
            anywhere_else and origin != files[name].resolve()
        )

    if any(is_stale(name) for name in hashes if name in sys.modules):
        for name in hashes:
            sys.modules.pop(name, None)
            package, _, leaf = name.rpartition(".")
            if package in sys.modules:
                vars(sys.modules[package]).pop(leaf, None)
    importlib.invalidate_caches()
    _imported.update(hashes)
