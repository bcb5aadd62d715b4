"""Running sums, which NumPy takes three times as long over."""

from hatline.linalg.double import Floats
from hatline.linalg.kernels.packing import kernel


@kernel
def accumulate_pairs(lines: Floats) -> None:
    """In place, along the middle of three axes. The last has two entries."""
    for line in lines:
        first = second = 0.0
        for step in range(len(line)):
            first, second = first + line[step, 0], second + line[step, 1]
            line[step, 0], line[step, 1] = first, second
