"""Arrow arrays as columns, and Arrow streams as tables."""

import mmap
import tempfile
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from hatline.errors import HatlineError, printable, quoted
from hatline.sources.columns import (
    TRUTH_LEVELS,
    Labels,
    Typed,
    from_array,
    from_reals,
    number_label,
    numbers,
    relabelled,
)

_MOST_BYTES_HELD = 256 << 20


def from_arrow(array: Any, name: str) -> Typed:
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind, types = array.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return Typed(_labels(array.dictionary_encode()))
    if types.is_dictionary(kind):
        values = kind.value_type
        is_labels = "string" in str(values) or types.is_integer(values) or types.is_floating(values)
        return Typed(_labels(array)) if is_labels else from_arrow(array.dictionary_decode(), name)
    if types.is_boolean(kind):
        return Typed(Labels(_codes(array), TRUTH_LEVELS))
    if types.is_integer(kind) and array.null_count:
        exact = numbers(array.fill_null(0).to_numpy(zero_copy_only=False))
        exact[array.is_null().to_numpy(zero_copy_only=False)] = np.nan
        return Typed(exact)
    if types.is_decimal(kind) or types.is_null(kind):
        # By way of text, as the direct cast may be a digit out.
        floats = array.cast("string").cast("float64").to_numpy(zero_copy_only=False)
        return Typed(from_reals(array.to_pylist()) if (abs(floats) >= 2.0**53).any() else floats)
    if types.is_time(kind):
        array = array.cast(pa.time64("ns")).view(pa.duration("ns"))
    elif not (types.is_primitive(kind) and not types.is_interval(kind)):
        raise HatlineError(
            f"Column {quoted(name)} holds {printable(str(kind))}, which is neither numbers, dates "
            "nor text. Convert it, or leave it out of the formula."
        )
    zone = pa.lib.string_to_tzinfo(kind.tz) if getattr(kind, "tz", None) else None
    return from_array(array.to_numpy(zero_copy_only=False))._replace(zone=zone)


def table_of(stream: Any) -> Any:
    """Anything with __arrow_c_stream__. It may give its rows only once, so they are kept."""
    try:
        reader, held, size = pa.RecordBatchReader.from_stream(stream), [], 0
        for batch in reader:
            held.append(batch)
            if (size := size + batch.nbytes) > _MOST_BYTES_HELD:
                break
        else:
            return pa.Table.from_batches(held, reader.schema)
        with tempfile.TemporaryFile() as file:
            with pa.ipc.new_stream(file, reader.schema) as writer:
                for batch in chain(held, reader):
                    writer.write_batch(batch)
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
    except (pa.ArrowException, OSError) as error:
        raise HatlineError(
            f"The table's rows could not be fetched: {printable(str(error))}"
        ) from None


def _labels(array: Any) -> Labels:
    """Only a dictionary that is marked as ordered has an order of its own."""
    values, codes = array.dictionary.to_pylist(), _codes(array.indices)
    texts: list[Any] = [v if v is None or isinstance(v, str) else number_label(v) for v in values]
    if None in texts or "nan" in texts or len(set(texts)) < len(texts):
        return relabelled(
            codes, [t if v == v else None for t, v in zip(texts, values, strict=True)]
        )
    by_value = None if texts == values else values
    return Labels(codes, texts, range(len(texts)) if array.type.ordered else by_value)


def _codes(array: Any) -> Any:
    codes = array if array.type == pa.int32() else array.cast("int32")
    return (codes.fill_null(-1) if codes.null_count else codes).to_numpy()
