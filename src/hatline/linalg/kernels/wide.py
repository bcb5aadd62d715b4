"""ZᵀZ for many columns, arranged as BLAS arranges a matrix product.

A chunk of rows is packed into panels of LANES columns. A tile of sums stays in registers while
one panel meets a group of three. Unlike BLAS it needs no shifted copy of Z, and its runs are short.
"""

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels.packing import CHUNK, CHUNKS_A_CARRY, buffer, kernel, pack, step, weigh
from hatline.linalg.kernels.simd import LANES, load, prefetch, splat, store
from hatline.linalg.kernels.tiles import PANELS, add_products, transpose

RUN = 128  # rows summed before they join their tile, so that rounding cannot build up
BAND = 8  # groups that stay in the second cache while the panels pass by
GROUP = LANES * PANELS  # columns


@kernel
def wide_gram(table: Integers, shift: Floats, size: int, weights: Floats, gram: Floats) -> None:
    """Into zeros, which have room for a whole number of groups."""
    columns, groups = len(shift), len(gram) // GROUP
    z, spare = buffer(columns, CHUNK), buffer(columns, CHUNK)
    panels, tiles = buffer(groups * PANELS, CHUNK * LANES), buffer(_tile(0, groups), LANES * GROUP)
    for start in range(0, size, CHUNK):
        count = min(CHUNK, size - start)
        pack(table, shift, start, count, z, spare, False)
        if len(weights):
            weigh(weights, start, count, columns, z, spare, False)
        _to_panels(z, columns, count, panels)
        for band in range(0, groups, BAND):
            end = min(band + BAND, groups)
            for panel in range(end * PANELS):
                for group in range(max(band, panel // PANELS), end):
                    _add_to_tile(panels, panel, group, count, tiles)
        if (start // CHUNK + 1) % CHUNKS_A_CARRY == 0 or start + count == size:
            _carry(tiles, groups, gram)
    for i in range(0, len(gram), LANES):
        for j in range(0, i // GROUP * GROUP, LANES):
            upper, lower = _address(gram, j, i), _address(gram, i, j)
            transpose(upper, gram.strides[0], 8, lower, gram.strides[0], LANES)


@step
def _address(matrix: Floats, i: int, j: int) -> int:
    return int(matrix.ctypes.data + i * matrix.strides[0] + 8 * j)


@step
def _tile(panel: int, group: int) -> int:
    """Its place among those of the upper triangle, which are numbered a group at a time."""
    return PANELS * group * (group + 1) // 2 + panel


@step
def _to_panels(z: Floats, columns: int, count: int, panels: Floats) -> None:
    for first in range(0, columns, LANES):
        for row in range(0, count, LANES):
            target = _address(panels, first // LANES, LANES * row)
            transpose(_address(z, first, row), z.strides[0], 8, target, 8 * LANES, LANES)


@step
def _add_to_tile(panels: Floats, panel: int, group: int, count: int, tiles: Floats) -> None:
    sums = _address(tiles, _tile(panel, group), 0)
    for k in range(0, LANES * GROUP, LANES):
        prefetch(sums + 8 * k)
    for row in range(0, count, RUN):
        left = _address(panels, panel, LANES * row)
        right = _address(panels, group * PANELS, LANES * row)
        add_products(left, right, panels.strides[0], min(RUN, count - row), sums)


@step
def _carry(tiles: Floats, groups: int, gram: Floats) -> None:
    for group in range(groups):
        for i in range((group + 1) * GROUP):
            tile = _tile(i // LANES, group)
            for k in range(0, GROUP, LANES):
                at, j = i % LANES * GROUP + k, group * GROUP + k
                store(gram, i, j, load(gram, i, j) + load(tiles, tile, at))
                store(tiles, tile, at, splat(0.0))
