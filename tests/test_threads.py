"""The threads of BLAS are borrowed and given back, whichever thread asks."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np  # noqa: F401  (it loads BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hatline import threads
from hatline.threads import in_order, one_blas_thread, thread_count


def limits():
    return [library["num_threads"] for library in threadpool_info()]


def test_the_limit_returns_when_the_pass_that_began_first_ends_first():
    with threadpool_limits(3), ThreadPoolExecutor(1) as other, ExitStack() as later:
        before = limits()
        with one_blas_thread():
            other.submit(later.enter_context, one_blas_thread()).result()
        assert 1 in limits() and thread_count() == 3
        other.submit(later.close).result()
        assert limits() == before


def test_after_a_pass_any_thread_may_set_the_limit():
    def within_a_limit():
        with threadpool_limits(3):
            return set(limits())

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(list, in_order([int, int])).result()
        assert second.submit(within_a_limit).result() == {3}


def test_a_limit_that_ends_during_a_pass_is_not_put_back():
    with threadpool_limits(4):
        with ExitStack() as later, threadpool_limits(3):
            later.enter_context(one_blas_thread())
        assert set(limits()) == {4}


class LimitedByThread(threading.local):
    internal_api, count = "mkl", 5

    def get_num_threads(self):
        return self.count

    def set_num_threads(self, count):
        self.count = count


def test_a_limit_that_each_thread_has_is_set_in_each_worker(monkeypatch):
    library = LimitedByThread()
    monkeypatch.setattr(threads, "_loaded_blas", lambda: [library])
    with one_blas_thread():
        assert (library.count, thread_count()) == (1, 5)
    assert set(in_order([library.get_num_threads] * 20)) == {1}
    assert library.count == 5


@pytest.mark.parametrize(("asked", "expected"), [("", 4), ("2", 2), ("3,1", 3), ("9", 4), ("0", 4)])
def test_without_a_known_blas_the_cores_and_the_variables_decide(asked, expected, monkeypatch):
    monkeypatch.setattr(threads, "_loaded_blas", list)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 6, 7}, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert thread_count() == expected
