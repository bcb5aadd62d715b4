"""The degrees of freedom, which are worked out nowhere else."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Freedom:
    """Whole numbers; or for groups and windows, arrays of them."""

    observations: Any
    rank: Any  # the coefficients that were estimated
    absorbed: int = 0  # the rank of any effects that were removed from the rows beforehand

    @property
    def parameters(self) -> Any:
        return self.rank + self.absorbed

    @property
    def residual(self) -> Any:
        return self.observations - self.parameters
