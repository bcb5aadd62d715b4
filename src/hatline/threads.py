"""Work on several threads, within the caller's own limits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")


class _Blas:
    """Lends the threads of BLAS to our passes. Its limit is global, so passes share one loan."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.borrowers = 0
        self.threads = 1
        self.limit: Any = None

    def count(self) -> int:
        with self.lock:
            return self.threads if self.borrowers else _blas_threads()

    @contextmanager
    def borrowed(self) -> Iterator[int]:
        with self.lock:
            if not self.borrowers:
                self.threads = _blas_threads()
                self.limit = _controller().limit(limits=1)
            self.borrowers += 1
        try:
            yield self.threads
        finally:
            with self.lock:
                self.borrowers -= 1
                if not self.borrowers:
                    self.limit.restore_original_limits()

    def after_fork(self) -> None:
        """The threads that held the loan do not exist in a child."""
        if self.borrowers:
            self.limit.restore_original_limits()
        self.lock, self.borrowers = threading.Lock(), 0


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(threads: int, process: int) -> Any:
    """Threads are kept between passes. A forked child has none, so it gets a pool of its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, "hatline")


def _blas_threads() -> int:
    counts = (library.num_threads for library in _controller().lib_controllers)
    return min(counts, default=os.cpu_count() or 1)


_blas = _Blas()
thread_count = _blas.count
# For many small products between passes: idle BLAS threads spin, and would slow the next pass.
one_blas_thread = _blas.borrowed
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas.after_fork)


def in_order(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results of the tasks in their order, with only a few tasks started ahead."""
    waiting = iter(tasks)
    first = list(islice(waiting, 2))
    if len(first) < 2:
        yield from (task() for task in first)
        return
    from concurrent.futures import Future

    waiting = chain(iter(first), waiting)
    del first
    with _blas.borrowed() as threads:
        pool = _pool(threads, os.getpid())
        running: deque[Future[T]] = deque()
        try:
            for task in waiting:
                running.append(pool.submit(task))
                if len(running) > threads + 1:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:  # one that has started is not waited for, so Ctrl-C is prompt
                future.cancel()
