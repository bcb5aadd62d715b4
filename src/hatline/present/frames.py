"""Tables as the kind of frame that the caller uses."""

from collections.abc import Mapping
from typing import Any


def frame(columns: Mapping[str, Any], pandas: bool, index: Any = None) -> Any:
    if pandas:
        import pandas as pd

        return pd.DataFrame(columns, index=index)
    import polars as pl

    return pl.DataFrame(dict(columns))
