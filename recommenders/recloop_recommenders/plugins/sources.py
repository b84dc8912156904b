"""The source files of a plug-in: its own, and those that it imports from its folder, directly or not."""

import ast
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path


def source_files(file: Path, module: str) -> dict[str, Path]:
    """By module name, starting with `module`, which lies in `file`.

    The code is read and not run, so an import inside a function counts as well.
    """
    file = file.resolve()
    root = file.parents[min(module.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]
    installed = str(root) in (*_library_folders(), os.path.realpath(sysconfig.get_path("stdlib")))
    files, waiting = {module: file}, [module]
    for importer in waiting:
        for name in _imports(files[importer], importer):
            top = name.partition(".")[0]
            if name in files or top == "recloop" or (installed and top != module.partition(".")[0]):
                continue
            stems = (folder.joinpath(*name.split(".")) for folder in (root, file.parent))
            places = (place for stem in stems for place in (stem / "__init__.py", Path(f"{stem}.py")))
            if found := next(filter(Path.is_file, places), None):
                files[name] = found
                waiting.append(name)
    return files


def source_hash(file: Path) -> str:
    """The same in a checkout with Windows line ends."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def is_library(name: str) -> bool:
    """Whether Python, or a package installed in it, has a top-level module of this name."""
    return name in sys.stdlib_module_names or PathFinder.find_spec(name, _library_folders()) is not None


def _library_folders() -> list[str]:
    return [os.path.realpath(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())]


def _imports(file: Path, module: str) -> Iterator[str]:
    """Every dotted name that the file may import as a module, with the packages above each."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = [module]
    # A file that does not parse fails when it is imported, if it ever is.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom():
                    with suppress(ImportError):
                        base = resolve_name("." * node.level + (node.module or ""), package)
                        names += [f"{base}.{alias.name}" for alias in node.names]
                case ast.Call(
                    ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                    [ast.Constant(str(name)), *_],
                ):
                    names.append(name)
    for name in names:
        yield from filter(None, accumulate(name.split("."), "{}.{}".format))
