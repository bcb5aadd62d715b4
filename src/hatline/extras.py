"""The libraries that only some features need."""

from importlib.util import find_spec

from hatline.errors import HatlineError

_PACKAGES = {"plot": "matplotlib", "dask": "distributed", "sklearn": "sklearn"}


def require_extra(extra: str, feature: str) -> None:
    if not find_spec(_PACKAGES[extra]):
        raise HatlineError(
            f'{feature} needs the extra {extra}. Run: pip install "hatline[{extra}]"'
        )
