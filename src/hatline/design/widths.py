"""How wide a model may be, and how wide a one the first pass should form the moments of."""

from typing import NamedTuple

from hatline.errors import HatlineError, setting

MOST_FORMED = 10_000  # columns whose products with each other are formed: 800 MB in float64
MOST_NAMED = 2**20  # columns that a formula makes, each of which has a name
MOST_COLUMNS = 2**24  # of an array or a sparse matrix
# A penalised fit forms the moments of all its columns if they are this few, or else if they are
# fewer than the rows and at most that many.
ALWAYS_TALL, MOST_TALL = 100, 1000


class Room(NamedTuple):
    """What a method needs of the first pass."""

    formed: int | None = None  # the most columns whose moments it may want. None: it needs them all
    made: int = MOST_FORMED  # the most columns that factors and transforms may make

    def forms(self, inputs: int) -> bool:
        """Whether to form the moments of the ones and so many columns in all."""
        return self.formed is None or inputs - 1 <= self.formed


ALL_FORMED = Room()


def most_tall(rows: int | None, on_device: bool = False) -> int:
    """The other way of fitting would bring X from a device to the host, so it is put off."""
    most = MOST_FORMED - 1 if on_device else MOST_TALL
    return most if rows is None else min(max(rows, ALWAYS_TALL), most)


def most_for_squares(rows: int) -> int:
    """Past this many columns, least squares first finds those that can be estimated."""
    return max(2 * rows, MOST_TALL // 2)


def check_formed(coefficients: int) -> None:
    if coefficients > MOST_FORMED:
        raise HatlineError(
            f"The model has {coefficients:,} columns, and this kind of fit can have at most "
            f"{MOST_FORMED:,}. Select fewer, or give a penalty, such as {setting('lasso', 'cv')}; "
            "or transpose X if its examples are in columns."
        )
