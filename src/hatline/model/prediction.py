"""Values for each row of a table: of new rows, or of those that were fitted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from hatline.design.design import Batch
from hatline.design.screening import Missing
from hatline.errors import counted, listed, quoted, warn
from hatline.inference.aliasing import undetermined
from hatline.model.model import Model
from hatline.numerics.double import Floats
from hatline.sources.source import Block, Source


def predictions(model: Model, source: Source) -> Floats:
    return joined(for_new_rows(model, source, model.solution.plane.fitted))


def for_new_rows(
    model: Model, source: Source, values: Callable[[Batch], Floats]
) -> Iterator[Floats]:
    """The values block by block, with NaN and one warning for rows that cannot be predicted."""
    lost, reasons = 0, Counter[str]()
    on_block = partial(_on_block, model, values)
    for result, count, faults in source.map(on_block, model.design.request(new=True)):
        lost += count
        reasons.update(faults)
        yield result
    if lost:
        warn(f"Could not predict {counted(lost, 'row')}, and gave NaN: {listed(list(reasons))}.")


def joined(blocks: Iterable[Floats]) -> Floats:
    parts = list(blocks)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _on_block(
    model: Model, values: Callable[[Batch], Floats], block: Block, missing: Missing = "trust"
) -> tuple[Floats, int, list[str]]:
    fit, design = model.least_squares, model.design
    if not design.is_plain or not fit.basis.kept.all():
        missing = "drop"
    with np.errstate(all="ignore"):
        batch = design.batch(
            design.usable(block, missing), model.solution.plane.exact or fit.basis.exact, new=True
        )
        result = values(batch)
        if missing == "trust" and not np.isfinite(result.sum()):
            return _on_block(model, values, block, "drop")
        faults = [f"{quoted(name)} is missing" for name in batch.usable.gaps] + [*batch.faults]
        lost = block.size - batch.usable.size
        if not fit.basis.kept.all() and (outside := undetermined(fit, batch)).any():
            result[outside] = np.nan
            lost += int(outside.sum())
            aliased = [quoted(design.names[j]) for j in np.flatnonzero(~fit.basis.kept)]
            faults.append(f"the value depends on {listed(aliased)}, which could not be estimated")
    return batch.usable.spread(result), lost, faults
