"""AnnData, in memory or backed by a file. A result is a matrix of the shape that its coordinates came from."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _columns
from ._arrays import Points, is_a, is_sparse, to_matrix, to_points
from ._columns import Layout
from ._errors import BrenierError
from ._frames import PandasFrame, by_index
from ._process import Array
from ._table import Mask, Table


class Cells(Table):
    def __init__(self, data: Any, rows: Mask | None = None) -> None:
        super().__init__(data)
        self.rows = rows  # a backed view cannot be indexed again
        self.obs = data.obs if rows is None else data.obs[rows]
        self.embedding: Table | None = None

    def coordinates(self, name: str, layout: Layout, excluded: Sequence[str]) -> tuple[Points, list[str] | None]:
        data = self.data
        if layout.obsm is not None:
            values = self._chosen_rows(_member(data.obsm, layout.obsm, name, "obsm"))
            self.embedding = PandasFrame(values) if is_a(values, "pandas", "DataFrame") else Table(values)
            return self.embedding.coordinates(name, layout, ())
        if layout.columns is None and layout.dim not in (None, data.n_vars):
            raise BrenierError(f"{name} has {data.n_vars} variables, but the map takes {layout.dim}; give obsm= one of {list(data.obsm)}")
        names, everything = list(map(str, data.var_names)), list(range(data.n_vars))
        self.positions, _ = _columns.choose(name, names, everything, None, layout)
        self.values = self._chosen_rows(data.X if layout.layer is None else _member(data.layers, layout.layer, name, "layers"))
        if self.values is None:
            raise BrenierError(f"{name} has no X; give layer= one of {list(data.layers)}, or obsm= one of {list(data.obsm)}")
        return to_points(self.values if self.positions == everything else self.values[:, self.positions], name), layout.columns or names

    def _chosen_rows(self, values: Any) -> Any:
        if hasattr(values, "to_memory"):
            values = values.to_memory()
        elif hasattr(values, "compute"):
            values = values.compute()
        if is_sparse(values):
            values = values.tocsr()
        elif values is not None and not is_a(values, "pandas", "DataFrame"):
            values = np.asarray(values)
        return values if self.rows is None or values is None else values[self.rows]

    def with_coordinates(self, points: Array, layout: Layout) -> Any:
        """The genes are in the input's order. Those that the map does not take keep their values, and stay sparse if they were."""
        if self.embedding is not None:
            return points if not isinstance(self.embedding, PandasFrame) else self.embedding.with_coordinates(points, layout)
        if self.positions == list(range(self.data.n_vars)):
            return points
        others = np.setdiff1d(np.arange(self.data.n_vars), self.positions)
        order = np.argsort(np.concatenate([self.positions, others]))
        if is_sparse(self.values) and len(others):
            sparse = sys.modules["scipy.sparse"]
            return sparse.hstack([sparse.csr_matrix(points), self.values[:, others]], format="csr")[:, order]
        return np.hstack([points, to_matrix(self.values[:, others], "X")])[:, order]

    def names_out(self) -> list[str] | None:
        return list(map(str, self.data.var_names)) if self.embedding is None else self.embedding.names_out()

    def has(self, key: str) -> bool:
        return key in self.obs.columns

    def column(self, key: str) -> Any:
        return self.obs[key]

    def in_row_order(self, values: Any) -> Any:
        return by_index(values, self.obs.index)

    def subset(self, rows: Mask, without: str) -> Table:
        return Cells(self.data, rows)


def _member(mapping: Any, key: str, name: str, kind: str) -> Any:
    if key not in mapping:
        raise BrenierError(f"{name} has no {kind}[{key!r}]; it has {list(mapping)}")
    return mapping[key]
