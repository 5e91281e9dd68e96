"""Which columns of a table are coordinates. The program decides, by the code that it uses for files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._process import Array, Request, call

FIRST_ROWS = 1000  # the most that the choice looks at


@dataclass(frozen=True)
class Layout:
    """What is known of the coordinates: where AnnData keeps them, their names, their number, and the units of a result by name."""

    obsm: str | None = None
    layer: str | None = None
    columns: list[str] | None = None
    dim: int | None = None
    units: Mapping[str, str] | None = None

    @property
    def is_open(self) -> bool:
        """Whether the coordinates are whichever columns hold numbers."""
        return self.columns is None and self.dim is None


def choose(name: str, names: Sequence[str], numbers: Sequence[int], first: Array | None, layout: Layout) -> tuple[list[int], list[int]]:
    """The positions of the coordinates, and of the columns of numbers that were taken for dates or found empty.

    `numbers` lists the columns that hold numbers, and `first` has their first rows. Without it, they are all coordinates.
    """
    request = Request({"Op": "columns"})
    request.body["Header"] = {
        "Name": name,
        "Columns": list(names),
        "Numbers": list(numbers),
        "First": request.attach(first),
        "Wanted": layout.columns,
        "Dim": len(layout.columns) if layout.columns else layout.dim or 0,
    }
    chosen, _ = call(request)
    return chosen["positions"], chosen["doubtful"] or []
