"""Tables as the kind of frame that the caller uses."""

from collections.abc import Mapping
from typing import Any

from hatline.sources.columns import Coded


def frame(columns: Mapping[str, Any], pandas: bool, index: Any = None) -> Any:
    if pandas:
        import pandas as pd

        whole = {
            name: pd.Series(c.values).array.take(c.codes) if isinstance(c, Coded) else c
            for name, c in columns.items()
        }
        return pd.DataFrame(whole, index=index)
    import polars as pl

    whole = {
        name: pl.Series(c.values).gather(c.codes) if isinstance(c, Coded) else c
        for name, c in columns.items()
    }
    return pl.DataFrame(whole)
