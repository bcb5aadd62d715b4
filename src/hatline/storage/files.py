"""Models as JSON files and as pickles, which carry the same records: no rows and no code."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from hatline.errors import HatlineError, printable
from hatline.results.model import Model
from hatline.storage.encoding import decoded, encoded
from hatline.storage.schema import models_in, record_of
from hatline.storage.version1 import migrated
from hatline.writing import Path, checked_suffix, write_text

FORMAT, VERSION = "hatline model", 2
# The models; whether their tables are pandas frames; and whether they are Fits, not one Fit.
Loaded: TypeAlias = tuple[list[Model], bool, bool]


def packed(
    models: Sequence[Model], pandas: bool, is_many: bool, as_text: bool = False
) -> dict[str, Any]:
    record = record_of(models, is_strict=as_text) | {"pandas": pandas, "many": is_many}
    return {"format": FORMAT, "version": VERSION, "model": encoded(record, as_text)}


def unpacked(document: Any, name: str = "The pickle") -> Loaded:
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise HatlineError(
            f"{name} has format version {version}, and this hatline reads up to {VERSION}. "
            "Upgrade hatline to open it."
        )
    with suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError):
        if "sha256" not in document or document["sha256"] == _digest(document["model"]):
            record = {1: migrated, VERSION: decoded}[version](document["model"])
            return models_in(record), record["pandas"], record["many"]
    raise HatlineError(f"{name} is damaged, or was edited. Restore it, or save the model again.")


def save(models: Sequence[Model], pandas: bool, is_many: bool, path: Path) -> None:
    checked_suffix(path, "model")
    document = packed(models, pandas, is_many, as_text=True)
    body = document.pop("model")
    document |= {"formula": models[0].design.description, "sha256": _digest(body), "model": body}
    write_text(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


def load_models(path: Path) -> Loaded:
    name = printable(str(path))
    try:
        with open(os.path.expanduser(path), "rb") as stream:
            document = json.load(stream)
    except (OSError, TypeError) as error:
        reason = getattr(error, "strerror", "it is not a path")
        raise HatlineError(f"The model {name} cannot be read: {reason}.") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise HatlineError(
            f"{name} is not a hatline model, or is damaged or cut short. Give a file that save() "
            "or --save wrote."
        )
    return unpacked({"sha256": None} | document, name)


def _digest(body: Any) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
