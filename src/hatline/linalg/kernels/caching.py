"""Compiled kernels kept on disk. A cache that is stale, damaged or unwritable costs only time."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_IMPORTED = re.compile(rb"^from hatline\.linalg\.kernels(?:\.(\w+))? import", re.MULTILINE)


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        """Numba watches only a kernel's own file, though it compiles in what that imports."""
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename))
        name = f"{self._impl.filename_base}-{stamp}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that compiling needs, which takes a fifth of a second.

        Code that is already compiled needs only its runtime.
        """
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # it first reads the index, which may be damaged still
            super().save_overload(signature, compiled)


@cache
def _stamp(file: Path) -> str:
    """A digest of the file, and of the files of kernels that it imports."""
    text = file.read_bytes()
    names = [name.decode() or "__init__" for name in _IMPORTED.findall(text)]
    imported = [_stamp(file.with_stem(name)) for name in names]
    return hashlib.sha256(text + "".join(imported).encode()).hexdigest()[:12]
