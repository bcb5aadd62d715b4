"""pandas extension arrays as columns: nullable, Arrow-backed, categorical and zoned."""

from typing import Any

import numpy as np

from hatline.sources.columns import (
    Labels,
    Typed,
    as_labels,
    days,
    from_array,
    from_distinct,
    numbers,
    relabelled,
)


def from_extension_array(values: Any, name: str, start: int) -> Typed:
    dtype = values.dtype
    if dtype.name == "category":
        return Typed(_categorical(values))
    if dtype.name.startswith("Sparse") and (dense := np.asarray(values)).dtype != object:
        return from_array(dense)
    if dtype.name.endswith("[pyarrow]") and not dtype.name.startswith(("string", "large_string")):
        from hatline.sources.arrow_columns import from_arrow

        return from_arrow(values.__arrow_array__(), name)
    if dtype.kind == "M":
        return Typed(days(values.tz_convert(None).to_numpy()), "dates", values.tz)
    if dtype.name.startswith("period"):
        return from_array(values.to_timestamp().to_numpy())
    if dtype.kind in "iu" and hasattr(dtype, "numpy_dtype"):
        exact = numbers(values.to_numpy(dtype.numpy_dtype, na_value=0))
        exact[values.isna()] = np.nan
        return Typed(exact)
    if dtype.kind in "iuf":
        return Typed(values.to_numpy(float, na_value=np.nan))
    codes, distinct = values.factorize()
    return from_distinct(codes, distinct.tolist(), name, start)


def _categorical(values: Any) -> Labels:
    categories = values.categories
    if categories.dtype.kind in "iuf":
        named = as_labels(numbers(categories.to_numpy()))
        texts = [named.levels[code] if code >= 0 else None for code in named.codes]
    else:
        texts = [str(category) for category in categories.tolist()]
    if len(set(texts) - {None}) < len(texts):
        return relabelled(values.codes, texts)
    # Sorted categories are ranked by value, so that frames with different ones can be merged.
    ranks: Any = range(len(texts))
    if categories.is_monotonic_increasing and categories.dtype.kind in "iuf":
        ranks = categories.tolist()
    elif texts == sorted(map(str, texts)):
        ranks = None
    return Labels(values.codes, list(map(str, texts)), ranks)
