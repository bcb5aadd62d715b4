"""A progress bar for passes that take long, in a terminal or a notebook."""

import sys
import threading
import time
from typing import Any

PATIENCE = 1.0  # seconds of work before a bar appears
_PAUSE = 0.5  # passes closer together than this belong to one job


class _Job(threading.local):
    began = ended = -1e9
    passes = 0


_job = _Job()


class Progress:
    def __init__(self, total: int | None, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self.bar: Any = None

    def __enter__(self) -> "Progress":
        if (now := time.monotonic()) > _job.ended + _PAUSE:
            _job.began, _job.passes = now, 0
        _job.passes += 1
        self.due = max(_job.began + PATIENCE, now + PATIENCE / 10)
        return self

    def advance(self, count: int) -> None:
        self.done += count
        if self.bar is not None:
            self.bar.total = self.total and max(self.total, self.done)  # it may be an estimate
            self.bar.update(count)
        elif time.monotonic() > self.due and _is_watched():
            from tqdm import tqdm

            style = {"unit": f" {self.unit}", "unit_scale": self.unit == "rows", "leave": False}
            self.bar = tqdm(
                desc=f"pass {_job.passes}", total=self.total, initial=self.done, **style
            )

    def __exit__(self, *_: object) -> None:
        _job.ended = time.monotonic()
        if self.bar is not None:
            self.bar.close()


def _is_watched() -> bool:
    """Only the main thread draws, so that workers and parallel fits do not scribble."""
    is_seen = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return is_seen and threading.current_thread() is threading.main_thread()
