"""The frames of pandas, Dask, Polars and Arrow. Each comes out as it went in."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import is_a, to_matrix
from ._columns import Layout
from ._process import Array
from ._table import Frame, Mask, Table

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")
_ROWS_SEEN = 100


def by_index(values: Any, index: Any) -> Any:
    """A series in the order of a pandas index that it covers. Anything else is in that order already."""
    covers = is_a(values, "pandas", "Series") and values.index.is_unique and index.isin(values.index).all()
    return values.loc[index] if covers else values


class PandasFrame(Frame):
    def labels(self) -> list[Any]:
        return list(self.data.columns)

    def numbers(self) -> list[int]:
        return [k for k, dtype in enumerate(self.data.dtypes) if self._holds_numbers(k, dtype)]

    def _holds_numbers(self, k: int, dtype: Any) -> bool:
        if dtype == np.dtype(object):
            return sys.modules["pandas"].api.types.infer_dtype(self.data.iloc[:, k]) in _NUMBERS
        return dtype.kind in "iuf"

    def lookalikes(self) -> list[int]:
        found = []
        for k, dtype in enumerate(self.data.dtypes):
            if dtype.kind in "bO" and dtype.name != "category" and not self._holds_numbers(k, dtype):
                head = self.data.iloc[:_ROWS_SEEN, k].astype(object)
                if sys.modules["pandas"].to_numeric(head, errors="coerce").notna().mean() > 0.5:
                    found.append(k)
        return found

    def _is_whole(self, positions: Sequence[int]) -> bool:
        return list(positions) == list(range(self.data.shape[1]))

    def matrix(self, positions: Sequence[int], name: str, rows: int | None = None) -> Array:
        frame = self.data.iloc[:rows]
        return to_matrix(frame if self._is_whole(positions) else frame.iloc[:, list(positions)], name)

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        if self._is_whole(self.positions):
            return type(self.data)(points, index=self.data.index, columns=self.data.columns)
        frame = self.data.copy()
        frame.isetitem(self.positions, points)
        return frame

    def column(self, key: str) -> Any:
        return self.data[key]

    def in_row_order(self, values: Any) -> Any:
        return by_index(values, self.data.index)

    def subset(self, rows: Mask, without: str) -> Table:
        return type(self)(self.data[rows].drop(columns=without))


class DaskFrame(PandasFrame):
    """It is computed, and the result cut into as many partitions."""

    def __init__(self, data: Any) -> None:
        self.partitions = getattr(data, "npartitions", 1)
        super().__init__(data.compute() if hasattr(data, "compute") else data)

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        with sys.modules["dask"].config.set({"dataframe.convert-string": False}):
            return sys.modules["dask.dataframe"].from_pandas(super().with_coordinates(points, layout), self.partitions, sort=False)


class PolarsFrame(Frame):
    def __init__(self, data: Any) -> None:
        self.lazy = is_a(data, "polars", "LazyFrame")
        super().__init__(data.collect() if self.lazy else data)

    def labels(self) -> list[Any]:
        return list(self.data.columns)

    def numbers(self) -> list[int]:
        return [k for k, dtype in enumerate(self.data.dtypes) if dtype.is_numeric()]

    def matrix(self, positions: Sequence[int], name: str, rows: int | None = None) -> Array:
        frame = self.data[:rows, list(positions)]
        numeric = {label: float for label, dtype in frame.schema.items() if dtype.is_numeric()}
        return to_matrix(frame.cast(numeric).to_numpy(), name)

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        labels, series = self.labels(), sys.modules["polars"].Series
        frame = self.data.with_columns(series(labels[k], values) for k, values in zip(self.positions, points.T, strict=True))
        return frame.lazy() if self.lazy else frame

    def column(self, key: str) -> Any:
        return self.data[key].to_list()

    def subset(self, rows: Mask, without: str) -> Table:
        frame = self.data.filter(rows).drop(without)
        return PolarsFrame(frame.lazy() if self.lazy else frame)


class ArrowTable(Frame):
    def labels(self) -> list[Any]:
        return list(self.data.schema.names)

    def numbers(self) -> list[int]:
        types, index = sys.modules["pyarrow"].types, (self.data.schema.pandas_metadata or {}).get("index_columns", [])
        numeric = (types.is_integer, types.is_floating, types.is_decimal)
        return [k for k, field in enumerate(self.data.schema) if any(test(field.type) for test in numeric) and field.name not in index]

    def matrix(self, positions: Sequence[int], name: str, rows: int | None = None) -> Array:
        table = self.data[:rows]
        return np.hstack([to_matrix(table.column(k).to_numpy(zero_copy_only=False), name) for k in positions])

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        table = self.data
        for k, values in zip(self.positions, points.T, strict=True):
            table = table.set_column(k, table.schema.names[k], sys.modules["pyarrow"].array(values))
        return table

    def column(self, key: str) -> Any:
        return self.data.column(key).to_pylist()

    def subset(self, rows: Mask, without: str) -> Table:
        return ArrowTable(self.data.filter(rows).drop_columns(without))
