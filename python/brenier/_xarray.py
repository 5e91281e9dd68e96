"""xarray's datasets and arrays, and so netCDF. Each comes out as it went in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import Points, is_a, to_array
from ._columns import Layout
from ._errors import BrenierError
from ._process import Array
from ._table import Frame, Mask, Table

# These describe the old values. Saved with a packing or a range that they have left, the new ones would be spoilt.
_STALE = ("scale_factor", "add_offset", "dtype", "_Unsigned", "valid_range", "valid_min", "valid_max", "actual_range")


class Variables(Frame):
    """A dataset. Each variable on its grid is a column, and each cell of the grid a row."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
        self.numeric = [key for key, variable in data.data_vars.items() if variable.dtype.kind in "iuf" and key not in bounds]
        if not self.numeric:
            raise BrenierError("the dataset has no numeric variable")
        self.grid = max((data[key] for key in self.numeric), key=lambda variable: variable.size)

    def labels(self) -> list[Any]:
        return [key for key, variable in self.data.data_vars.items() if set(variable.dims) == set(self.grid.dims)]

    def numbers(self) -> list[int]:
        return [k for k, key in enumerate(self.labels()) if key in self.numeric]

    def _flat(self, variable: Any) -> Any:
        return variable.variable.set_dims(self.grid.sizes).transpose(*self.grid.dims).values.ravel()

    def matrix(self, positions: Sequence[int], name: str, rows: int | None = None) -> Array:
        labels = self.labels()
        return np.column_stack([to_array(self._flat(self.data[labels[k]])[:rows], name) for k in positions])

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        labels, out = self.labels(), self.data.copy()
        for place, k in enumerate(self.positions):
            old = self.data[labels[k]]
            shaped = points[:, place].reshape(self.grid.shape).transpose([self.grid.dims.index(dim) for dim in old.dims])
            out[labels[k]] = _replaced(old, shaped, (layout.units or {}).get(layout.columns[place] if layout.columns else ""))
        return out

    def units(self) -> dict[str, str]:
        return {str(key): str(self.data[key].attrs["units"]) for key in self.labels() if "units" in self.data[key].attrs}

    def has(self, key: str) -> bool:
        """A coordinate counts too, and so does a part of a date, such as time.month."""
        try:
            return set(self.data[key].dims) <= set(self.grid.dims)
        except KeyError, AttributeError:
            return False

    def column(self, key: str) -> Any:
        return self._flat(self.data[key])

    def in_row_order(self, values: Any) -> Any:
        return self._flat(values) if is_a(values, "xarray", "DataArray") else values

    def subset(self, rows: Mask, without: str) -> Table:
        raise BrenierError("by= cannot split xarray's data; select the two samples with sel")


def _replaced(old: Any, values: Array, units: str | None) -> Any:
    new = old.copy(data=values)
    new.attrs = {key: value for key, value in old.attrs.items() if key not in _STALE} | ({"units": units} if units else {})
    new.encoding = {key: value for key, value in old.encoding.items() if key not in _STALE}
    return new


class Stacked(Variables):
    """An array. Its columns lie along its dimension `variable`, or else along the second of two. With neither, it is one column."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.dim = "variable" if "variable" in array.dims else array.dims[1] if array.ndim == 2 else None
        if self.dim is None:
            super().__init__(array.to_dataset(name="values" if array.name is None else array.name))
            return
        if self.dim in array.indexes and not array.indexes[self.dim].is_unique:
            raise BrenierError(f"the array has a name twice along {self.dim!r}; rename one")
        super().__init__(array.to_dataset(dim=self.dim))

    def coordinates(self, name: str, layout: Layout, excluded: Sequence[str]) -> tuple[Points, list[str] | None]:
        if self.dim is None and self.array.name is None:
            self.positions = [0]
            return self.matrix(self.positions, name), None
        return super().coordinates(name, layout, excluded)

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        moved = super().with_coordinates(points, layout)
        if self.dim is None:
            return moved[self.labels()[0]].rename(self.array.name)
        values = np.stack([moved[key].values for key in self.labels()], self.array.dims.index(self.dim))
        units = set((layout.units or {}).values())
        return _replaced(self.array, values, units.pop() if len(units) == 1 else None)

    def units(self) -> dict[str, str]:
        return {str(key): str(self.array.attrs["units"]) for key in self.labels() if "units" in self.array.attrs}
