"""Compiled steps for factors of many levels: numbering them, and removing their effects."""

import numpy as np

from hatline.linalg.double import Floats, Integers
from hatline.linalg.kernels import GOLDEN
from hatline.linalg.kernels.packing import CHUNK, buffer, kernel, pack
from hatline.linalg.kernels.simd import LANES, fma, load, splat, store

index = np.uint64  # an unsigned index is spared the test for a negative one


@kernel
def number(
    values: Floats, least: float, slots: Integers, keys: Floats, may_add: bool, out: Integers
) -> int:
    """out[i] = the number of values[i] among `keys`, or -1. Returns how many keys were added.

    `slots` is a hash table of those numbers, with -1 where it is free; its length is a power of
    two. Whole numbers of a narrow range have slots of their own, by their distance from `least`.
    If `least` is NaN, the slot comes from the value's bits.
    """
    count, mask, words = 0, len(slots) - 1, values.view(np.int64)
    for i in range(len(values)):
        value = values[i]
        if least == least:
            slot = int(value - least) & mask
        else:
            word = words[i] if value else 0  # 0 and -0 have different bits
            slot = (word ^ word >> 32) * GOLDEN >> 32 & mask
        found = slots[index(slot)]
        while found >= 0 and keys[index(found)] != value:
            slot = slot + 1 & mask if least != least else mask  # the last of those is always free
            found = slots[index(slot)]
        if found < 0 and may_add:
            slots[slot], keys[count], found = count, value, count
            count += 1
        out[i] = found
    return count


@kernel
def are_whole(values: Floats) -> bool:
    """False too if any is missing or infinite."""
    fractions = 0
    for i in range(len(values)):
        fractions += values[i] - np.floor(values[i]) != 0
    return fractions == 0


@kernel
def less_effects(
    table: Integers,
    shift: Floats,
    places: Integers,
    sparse: tuple[Integers, Integers, Floats, Floats],
    effects: tuple[Floats, ...],
    codes: tuple[Integers, ...],
    out: Floats,
) -> None:
    """out[j - 1] = column j of Z - shift, less each factor's effects at the rows' levels."""
    starts, indices, values, _ = sparse
    z, spare = buffer(len(shift), CHUNK), buffer(len(shift), CHUNK)
    for start in range(0, out.shape[1], CHUNK):
        count = min(CHUNK, out.shape[1] - start)
        pack(table, shift, start, count, z, spare, False)
        if len(starts):
            out[:, start : start + count] = 0.0
            for row in range(start, start + count):
                for entry in range(starts[row], starts[row + 1]):
                    if indices[entry] >= 0:
                        out[indices[entry] - 1, row] += values[entry] if len(values) else 1.0
        for j in range(1, len(shift)):
            column = out[places[j] - 1, start : start + count]
            for row in range(count):
                column[row] = z[j, row]
        for factor in range(len(effects)):
            own, levels = effects[factor], codes[factor][start : start + count]
            for j in range(len(out)):
                column = out[j, start : start + count]
                for row in range(count):
                    column[row] -= own[index(max(levels[row], 0)), j]


@kernel
def add_entries(rows: Integers, columns: Integers, values: Floats, table: Floats) -> None:
    """No `values` means ones."""
    for k in range(len(rows)):
        table[index(rows[k]), index(columns[k])] += values[k] if len(values) else 1.0


@kernel
def by_rows(
    rows: Integers, columns: Integers, values: Floats, width: int, starts: Integers
) -> tuple[Integers, Floats]:
    """The columns and cells of a sparse table by rows, in which repeated entries are added up.

    `starts` comes as zeros, and is filled with where each row begins. No `values` means ones.
    """
    for row in rows:
        starts[index(row + 1)] += 1
    ends = np.cumsum(starts)
    places, cells = np.empty(len(rows), np.int32), np.ones(len(rows))
    for k in range(len(rows)):
        at = index(ends[index(rows[k])])
        places[at], ends[index(rows[k])] = columns[k], at + index(1)
        if len(values):
            cells[at] = values[k]
    seen, count, first = np.full(width, -1, np.int32), 0, 0
    for row in range(len(starts) - 1):
        for k in range(index(first), index(ends[row])):
            column = index(places[k])
            if seen[column] >= starts[row]:
                cells[index(seen[column])] += cells[k]
            else:
                seen[column], places[index(count)], cells[index(count)] = count, column, cells[k]
                count += 1
        first, starts[row + 1] = ends[row], count
    return places[:count], cells[:count]


@kernel
def through_rows(
    starts: Integers, columns: Integers, cells: Floats, shares: Floats, x: Floats, out: Floats
) -> None:
    """out += Nᵀ diag(shares) N x, for a sparse N by rows. x has whole vectors of columns."""
    for j in range(0, x.shape[1], LANES):
        for row in range(len(shares)):
            entries, mean = range(index(starts[row]), index(starts[row + 1])), splat(0.0)
            for k in entries:
                mean = fma(splat(cells[k]), load(x, columns[k], j), mean)
            mean = mean * splat(shares[row])
            for k in entries:
                store(out, columns[k], j, fma(splat(cells[k]), mean, load(out, columns[k], j)))
