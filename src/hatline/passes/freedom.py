"""The degrees of freedom, which are worked out nowhere else."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Freedom:
    """Whole numbers; or for groups and windows, arrays of them."""

    observations: Any
    rank: Any  # the coefficients that were estimated
    absorbed: int = 0  # the rank of any effects that were removed from the rows beforehand
    nested: int = 0  # how much of that comes from factors that are nested in the clusters

    @property
    def parameters(self) -> Any:
        return self.rank + self.absorbed

    @property
    def residual(self) -> Any:
        return self.observations - self.parameters

    def total(self, has_mean: bool) -> Any:
        """Of the response itself: about its mean, or else about zero."""
        return self.observations - has_mean

    @property
    def between_clusters(self) -> Any:
        """Effects within a cluster do not shrink its total score, so they are not counted."""
        return self.residual + self.nested
