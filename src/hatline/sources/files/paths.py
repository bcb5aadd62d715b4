"""From what a user typed to the files that it means."""

import glob
import os
from collections.abc import Sequence

from hatline.errors import HatlineError, printable, suggestion

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "text"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".arrow", ".ipc", ".feather"], "Arrow"),
    **dict.fromkeys([".xlsx", ".xlsm"], "Excel"),
}


def expanded(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    if not paths:
        raise HatlineError("The list of files is empty. Give at least one path.")
    return [file for path in paths for file in _files(os.path.expanduser(os.fsdecode(path)))]


def suffix(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def _files(path: str) -> list[str]:
    if path == "-":
        return [path]
    if os.path.isdir(path):
        return _data_files(path)
    if os.path.exists(path):
        return [path]
    if "://" in path:
        raise HatlineError(f"{printable(path)} is a web address. Download the file first.")
    if glob.escape(path) == path or "\0" in path:
        raise HatlineError(f"There is no file {printable(path)}. {_nearest(path)}".strip())
    if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return matches
    raise HatlineError(f"No file matches {printable(path)}. {_nearest(path)}".strip())


def _data_files(folder: str) -> list[str]:
    names = _data_names(folder)
    # Beside other data files, a .txt file is a read-me.
    names = [name for name in names if suffix(name) != ".txt"] or names
    if not names:
        raise HatlineError(
            f"The folder {printable(folder)} holds no CSV, TSV, Parquet, Arrow or xlsx files. "
            "Name the files, or give a pattern such as data/**/*.csv."
        )
    return [os.path.join(folder, name) for name in names]


def _data_names(folder: str) -> list[str]:
    """Leaves out hidden files, and the markers and locks that Spark and Excel write."""
    try:
        names = sorted(os.listdir(folder or "."))
    except (OSError, ValueError):
        return []
    return [n for n in names if suffix(n) in FORMATS and not n.startswith((".", "_", "~$"))]


def _nearest(path: str) -> str:
    folder, name = os.path.split(path)
    neighbours = _data_names(folder)
    return suggestion(name, neighbours) if neighbours else ""
