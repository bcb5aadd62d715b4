"""A pass as Dask tasks: one for each part of a table, and a tree that merges their results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, TypeVar

import dask

from hatline.errors import BadRow, HatlineError, quoted
from hatline.sources.progress import Progress
from hatline.sources.source import Block, Request, Source, merged_pairwise

T = TypeVar("T")

AHEAD = 16  # parts whose results a `map` holds at once


class Scattered:
    """`parts` are sources, or Dask's promises of them. The first pass learns their lengths."""

    def __init__(self, address: str | None = None) -> None:
        self.address = address
        self.lengths: list[int] | None = None
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def reduce(
        self,
        parts: Sequence[Any],
        function: Callable[[Block], T],
        merge: Callable[[T, T], T],
        request: Request,
    ) -> T:
        job = _Job(function, merge, request)
        leaves = self._leaves(parts, job)
        root = merged_pairwise(leaves, dask.delayed(job.merged, pure=False))
        with self._client() as client, Progress(len(leaves), "parts") as progress:
            outcome = _computed(root, leaves, client, progress)
        if self.lengths not in (None, outcome.lengths):
            raise HatlineError("The data have changed since they were first read. Fit again.")
        self.lengths, self.notes, self.warnings = outcome.lengths, outcome.notes, outcome.warnings
        result: T = outcome.result
        return result

    def map(
        self, parts: Sequence[Any], function: Callable[[Block], T], request: Request
    ) -> Iterator[T]:
        if self.lengths is None:
            self.reduce(parts, lambda _: 0, max, request)
        leaves = self._leaves(parts, _Job(lambda block: [function(block)], list.__add__, request))
        with self._client() as client, Progress(len(leaves), "parts") as progress:
            for first in range(0, len(leaves), AHEAD):
                for outcome in dask.compute(*leaves[first : first + AHEAD], scheduler=client):
                    progress.advance(1)
                    yield from outcome.result

    def _leaves(self, parts: Sequence[Any], job: _Job) -> list[Any]:
        starts = accumulate(self.lengths or [0] * len(parts), initial=0)
        run, shared = dask.delayed(_Job.run, pure=False), opaque(job)
        return [run(shared, part, start) for part, start in zip(parts, starts, strict=False)]

    def _client(self) -> AbstractContextManager[Any]:
        """The scheduler at the address, or else the caller's own client, if there is one."""
        from distributed import Client, get_client

        try:
            if self.address is None:
                return nullcontext(get_client())
            client: AbstractContextManager[Any] = Client(
                self.address, timeout=10, set_as_default=False
            )
        except (OSError, ValueError) as error:
            if self.address is None:
                return nullcontext()
            raise HatlineError(
                f"No Dask scheduler answers at {quoted(self.address)} ({error}). Check the address."
            ) from None
        return client


def opaque(value: Any) -> Any:
    """A value that Dask passes along without looking inside it."""
    return dask.delayed(value, traverse=False, pure=False)


@dataclass(slots=True)
class _Outcome:
    result: Any
    lengths: list[int]
    notes: list[str]
    warnings: list[str]


class _Job:
    def __init__(self, function: Callable[[Block], Any], merge: Any, request: Request) -> None:
        self.function, self.merge, self.request = function, merge, request

    def run(self, part: Source, start: int) -> _Outcome:
        sizes = []

        def on_block(block: Block) -> Any:
            sizes.append(block.size)
            try:
                return self.function(replace(block, start=start + block.start))
            except BadRow as fault:
                raise BadRow(fault.row - start, fault.problem) from None

        # A part makes no second thoughts of its own about its columns: those concern every part.
        result = part.run_and_merge(on_block, self.merge, self.request)
        return _Outcome(result, [sum(sizes)], part.notes(), part.warnings())

    def merged(self, first: _Outcome, second: _Outcome) -> _Outcome:
        return _Outcome(
            self.merge(first.result, second.result),
            first.lengths + second.lengths,
            list(dict.fromkeys(first.notes + second.notes)),
            list(dict.fromkeys(first.warnings + second.warnings)),
        )


def _computed(root: Any, leaves: Sequence[Any], client: Any, progress: Progress) -> Any:
    # A mark for each leaf shows progress without keeping the leaf's result alive.
    marks = [dask.delayed(bool, pure=False)(leaf) for leaf in leaves]
    if client is None:
        keys = {mark.key for mark in marks}
        after_task = (None, None, None, lambda key, *_: progress.advance(key in keys), None)
        return dask.compute(root, *marks, optimize_graph=False, callbacks=[after_task])[0]
    from distributed import as_completed

    futures = client.compute([root, *marks], optimize_graph=False)
    try:
        for mark in as_completed(futures[1:], loop=client.loop):
            if mark.status == "error":
                break
            progress.advance(1)
        return futures[0].result()
    finally:
        client.cancel(futures)
