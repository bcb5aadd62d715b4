"""Work on several threads, within the caller's own limits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Limits: TypeAlias = list[tuple[Any, int]]  # BLAS libraries, and the threads that each had


class _Loan:
    """Lends the threads of BLAS to our passes, and gives them back when the last pass ends."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.borrowers = 0
        self.threads = 1
        self.earlier: Limits = []

    def count(self) -> int:
        with self.lock:
            return self.threads if self.borrowers else _allowed_threads()

    @contextmanager
    def joined(self) -> Iterator[int]:
        with self.lock:
            if not self.borrowers:
                self.threads = _allowed_threads()
                self.earlier = _limit_to_one(_libraries(per_thread=False))
            self.borrowers += 1
        try:
            yield self.threads
        finally:
            with self.lock:
                self.borrowers -= 1
                if not self.borrowers:
                    _restore(self.earlier)

    def after_fork(self) -> None:
        """The threads that held the loan do not exist in a child."""
        if self.borrowers:
            _restore(self.earlier)
        self.lock, self.borrowers = threading.Lock(), 0


_loan = _Loan()
thread_count = _loan.count
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loan.after_fork)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many small products between passes: idle BLAS threads spin, and would slow the next."""
    with _loan.joined():
        earlier = _limit_to_one(_libraries(per_thread=True))
        try:
            yield
        finally:
            _restore(earlier)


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
    with _loan.joined() as threads:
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


def all_of(tasks: Iterable[Callable[[], T]], is_large: bool) -> list[T]:
    """Their results. A small job, or one that already runs on our threads, takes them in turn."""
    is_pooled = threading.current_thread().name.startswith("hatline")
    return list(in_order(tasks)) if is_large and not is_pooled else [task() for task in tasks]


@cache
def _pool(threads: int, process: int) -> Any:
    """Threads are kept between passes. A forked child has none, so it gets a pool of its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads, "hatline", _limit_to_one, (_libraries(per_thread=True),))


def _allowed_threads() -> int:
    """As many as BLAS may use or, if it cannot be asked, as the cores and the variables allow."""
    if libraries := _loaded_blas():
        return int(min(library.get_num_threads() for library in libraries))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    variables = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    # The first may list a count for each level of nesting.
    asked = [os.environ.get(name, "").partition(",")[0].strip() for name in variables]
    return min([cores or 1, *(int(count) for count in asked if count.isdecimal() and int(count))])


@cache
def _loaded_blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _libraries(per_thread: bool) -> list[Any]:
    """Those whose limit holds only for the thread that sets it, or those where it holds for all."""
    return [library for library in _loaded_blas() if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    if library.internal_api == "openblas":  # Microsoft's OpenMP has one limit for the process
        return bool(library.threading_layer == "openmp" and os.name != "nt")
    return bool(library.internal_api == "mkl")


def _limit_to_one(libraries: Iterable[Any]) -> Limits:
    earlier = [(library, library.get_num_threads()) for library in libraries]
    for library, _ in earlier:
        _set_threads(library, 1)
    return earlier


def _restore(earlier: Limits) -> None:
    for library, count in earlier:
        if library.get_num_threads() == 1:  # or else the caller has set a limit since
            _set_threads(library, count)


def _set_threads(library: Any, count: int) -> None:
    """The public method gives OpenBLAS's limit to the first thread that calls it, and ignores the
    others. The loan may end on any thread, and must not take that right from the caller's.
    """
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)
