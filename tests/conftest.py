import pytest

from hatline.sources.memory import BLOCK_ROWS


@pytest.fixture
def block_rows():
    """After `block_rows(7)`, tables in memory go the way of large ones, in blocks of 7 rows.

    That means threads, compiled kernels and merging. `block_rows(None)` restores the default.
    """
    token = BLOCK_ROWS.set(None)
    yield BLOCK_ROWS.set
    BLOCK_ROWS.reset(token)


@pytest.fixture(params=[None, 7], ids=["one block", "small blocks"])
def blocks(request, block_rows):
    """Run the test twice: as a small job, and as a large one."""
    block_rows(request.param)
