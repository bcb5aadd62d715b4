"""From what a user typed to the files that it means, and their formats."""

import glob
import os
from collections.abc import Sequence
from urllib.parse import unquote

from hatline.errors import HatlineError, printable, suggestion

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "text"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".ipc", ".feather"], "Arrow"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook"),
}
_SIGNATURES = {
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"PK\3\4": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
# What is not read: its name, its suffixes, how it starts, and a call that makes a table of it.
_OTHER_FORMATS = [
    ("a Stata file", (".dta",), (b"<stata_dta>",), "pandas.read_stata(path)"),
    ("an SPSS file", (".sav", ".zsav"), (b"$FL2", b"$FL3"), "pandas.read_spss(path)"),
    ("a SAS file", (".sas7bdat", ".xpt"), (b"HEADER RECORD***",), "pandas.read_sas(path)"),
    ("an SQLite database", (), (b"SQLite format 3",), "pandas.read_sql(query, connection)"),
    ("a DuckDB database", (".duckdb",), (), "duckdb.connect(path).sql(query)"),
    ("an R data file", (".rds", ".rda", ".rdata"), (b"RDX",), "pyreadr.read_r(path)"),
    ("JSON lines", (".jsonl", ".ndjson"), (), "polars.read_ndjson(path)"),
    ("a JSON file", (".json",), (b'{"', b"[{"), "pandas.read_json(path)"),
    ("a MATLAB file", (".mat",), (b"MATLAB 5",), "scipy.io.loadmat(path)"),
    ("an HDF5 file", (), (b"\x89HDF",), "pandas.read_hdf(path)"),
    ("a NumPy file", (".npz",), (b"\x93NUMPY",), "numpy.load(path)"),
    ("a pickle", (".pkl", ".pickle"), (), "pandas.read_pickle(path)"),
    ("a binary workbook", (".xlsb",), (), "polars.read_excel(path)"),
    (
        "a web page",
        (".html", ".htm"),
        (b"<!DOCTYPE", b"<!doctype", b"<html", b"<table"),
        "pandas.read_html(path)[0]",
    ),
    ("a tar archive", (".tar", ".tgz"), (), 'pandas.read_csv(path, compression="tar")'),
    ("compressed with bzip2, xz or zstd", (".bz2", ".xz", ".zst"), (), "pandas.read_csv(path)"),
]


def expanded(paths: Sequence[str | os.PathLike[str]]) -> dict[str, dict[str, str | None]]:
    """Each file once, however often it is matched, with the columns that its folders name."""
    if not paths:
        raise HatlineError("The list of files is empty. Give at least one path.")
    found: dict[object, tuple[str, dict[str, str | None]]] = {}
    for path in (os.path.expanduser(os.fsdecode(path)) for path in paths):
        for file in _files(path):
            status = None if file == "-" else os.stat(file)
            identity = (status.st_dev, status.st_ino) if status and status.st_ino else file
            found.setdefault(identity, (file, _partitions(file, path)))
    return dict(found.values())


def suffix(path: str) -> str:
    return os.path.splitext(path.lower().removesuffix(".gz").removesuffix(".zip"))[1]


def format_of(path: str, start: bytes, title: str) -> str:
    """By how the file starts, or else by its name. Many a file named .xls is text."""
    ending = suffix(path)
    for name, suffixes, signatures, call in _OTHER_FORMATS:
        if ending in suffixes or (start.startswith(signatures) and FORMATS.get(ending) != "text"):
            raise HatlineError(
                f"{title} is {name}, which hatline does not read. In Python, fit what {call} "
                "gives, or save that as CSV or Parquet."
            )
    signed = (format for signature, format in _SIGNATURES.items() if start.startswith(signature))
    return next(signed, "text" if ending == ".xls" else FORMATS.get(ending, "text"))


def _files(path: str) -> list[str]:
    if os.path.isdir(path):
        if files := _data_files(path):
            return files
        raise HatlineError(
            f"The folder {printable(path)} holds no CSV, TSV, Parquet, Arrow or workbook files. "
            "Name the files, or give a pattern such as data/**/*.csv."
        )
    if path == "-" or os.path.exists(path):
        return [path]
    if "://" in path:
        raise HatlineError(f"{printable(path)} is a web address. Download the file first.")
    if glob.escape(path) == path or "\0" in path:
        raise HatlineError(f"There is no file {printable(path)}. {_nearest(path)}".strip())
    if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return matches
    raise HatlineError(f"No file matches {printable(path)}. {_nearest(path)}".strip())


def _data_files(folder: str) -> list[str]:
    """Those directly in it, and those in partitions, which are folders named like year=2024."""
    files = []
    for path in (os.path.join(folder, name) for name in _visible(folder)):
        if not os.path.isdir(path):
            files += [path] * (suffix(path) in FORMATS)
        elif "=" in os.path.basename(path):
            files += _data_files(path)
    # Beside other data files, a .txt file is a read-me, and a zip is their source.
    return [file for file in files if not file.lower().endswith((".txt", ".zip"))] or files


def _partitions(file: str, given: str) -> dict[str, str | None]:
    """The folders that were found, and not typed out."""
    typed = given.split(os.sep)
    pairs = (folder.partition("=") for folder in file.split(os.sep)[:-1] if folder not in typed)
    return {
        unquote(name): None if value in ("", "__HIVE_DEFAULT_PARTITION__") else unquote(value)
        for name, is_partition, value in pairs
        if name and is_partition
    }


def _visible(folder: str) -> list[str]:
    """Leaves out hidden files, and the markers and locks that Spark and Excel write."""
    try:
        return sorted(n for n in os.listdir(folder or ".") if not n.startswith((".", "_", "~$")))
    except (OSError, ValueError):
        return []


def _nearest(path: str) -> str:
    folder, name = os.path.split(path)
    neighbours = [name for name in _visible(folder) if suffix(name) in FORMATS]
    return suggestion(name, neighbours) if neighbours else ""
