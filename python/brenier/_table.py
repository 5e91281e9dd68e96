"""What the estimator asks of any input, and the two plainest kinds: an array, and a frame of named columns."""

import abc
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _columns
from ._arrays import Points, is_a, to_points
from ._columns import Layout
from ._errors import BrenierError, BrenierWarning
from ._process import Array

Mask = NDArray[np.bool_]


class Table:
    """An input. This base class is an array, a tensor or a series, which has no columns but its coordinates."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def coordinates(self, name: str, layout: Layout, excluded: Sequence[str]) -> tuple[Points, list[str] | None]:
        """The points and their names. If both have names, they are the layout's, in that order."""
        return to_points(self.data, name), None

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        """The input with other values in place of those that `coordinates` found."""
        data = self.data
        if is_a(data, "pandas", "Series"):
            return type(data)(points[:, 0], index=data.index, name=data.name)
        if is_a(data, "polars", "Series"):
            return type(data)(data.name, points[:, 0])
        shaped = points[:, 0] if points.shape[1] == 1 and np.ndim(data) == 1 else points
        if is_a(data, "torch", "Tensor"):
            tensor = sys.modules["torch"].from_numpy(shaped)
            return tensor.to(data.device, data.dtype if data.is_floating_point() else None)
        return shaped

    def names_out(self) -> list[str] | None:
        """The names of all the columns that `with_coordinates` returns, if they have any."""
        return None

    def units(self) -> dict[str, str]:
        """The units of the coordinates, by name, where the input states them."""
        return {}

    def has(self, key: str) -> bool:
        return False

    def column(self, key: str) -> Any:
        """A value for each row, from a column that the table has."""
        raise NotImplementedError

    def in_row_order(self, values: Any) -> Any:
        """An array of the user's, lined up with the rows."""
        return values

    def subset(self, rows: Mask, without: str) -> Table:
        """Some rows, less the column that chose them."""
        raise NotImplementedError


class Frame(Table, abc.ABC):
    """A table whose columns have names and types."""

    positions: list[int]

    @abc.abstractmethod
    def labels(self) -> list[Any]: ...

    @abc.abstractmethod
    def numbers(self) -> list[int]:
        """The columns whose type is a number."""

    @abc.abstractmethod
    def matrix(self, positions: Sequence[int], name: str, rows: int | None = None) -> Array:
        """The given columns, or their first rows, with NaN for a missing value."""

    def lookalikes(self) -> list[int]:
        """The columns of text or truth values that may have been meant as numbers."""
        return []

    def has(self, key: str) -> bool:
        return key in self.labels()

    def names_out(self) -> list[str] | None:
        return list(map(str, self.labels()))

    def coordinates(self, name: str, layout: Layout, excluded: Sequence[str]) -> tuple[Points, list[str] | None]:
        labels = self.labels()
        numbers = [k for k in self.numbers() if labels[k] not in excluded]
        if not numbers and layout.columns is None:
            raise BrenierError(f"{name} has no numeric column; convert its coordinates with astype(float)")
        names, doubtful = list(map(str, labels)), list[int]()
        self.positions = self._counted(numbers, layout)
        if not self.positions:
            first = None if layout.columns else self._first_values(numbers, name)
            self.positions, doubtful = _columns.choose(name, names, numbers, first, layout)
        counted = self._counted(self.positions, layout)
        self.positions = counted or self.positions
        if layout.is_open:
            _warn_left_out(name, [labels[k] for k in doubtful], "hold dates or nothing", "columns= can name them")
            suspects = [labels[k] for k in self.lookalikes() if labels[k] not in excluded]
            _warn_left_out(name, suspects, "hold text or truth values", "astype(float) makes them so")
        return self.matrix(self.positions, name), None if counted else layout.columns or [names[k] for k in self.positions]

    def _counted(self, numbers: list[int], layout: Layout) -> list[int]:
        """pandas labels the columns of a bare array 0, 1, 2 and so on. Those are positions, not names."""
        labels = self.labels()
        counted = sorted((labels[k], k) for k in numbers if isinstance(labels[k], int | np.integer))
        in_turn = [label for label, _ in counted] == list(range(len(counted)))
        chosen_by_name = layout.columns is not None and layout.dim is None
        return [k for _, k in counted] if in_turn and len(counted) in (len(numbers), layout.dim) and not chosen_by_name else []

    def _first_values(self, numbers: list[int], name: str) -> Array:
        first = np.array(self.matrix(numbers, name, _columns.FIRST_ROWS))
        for place in np.flatnonzero(np.isnan(first[:1]).all(0)):  # a column is empty only if it stays so
            values = self.matrix([numbers[place]], name)[:, 0]
            values = values[~np.isnan(values)][: len(first)]
            first[: len(values), place] = values
        return first


def _warn_left_out(name: str, labels: list[Any], reason: str, remedy: str) -> None:
    if labels:
        warnings.warn(f"in {name}, {labels} {reason}, so they are not coordinates; {remedy}", BrenierWarning, 5)
