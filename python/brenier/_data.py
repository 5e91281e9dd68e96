"""Any input as a sample: its points, and each row's weight, group and label."""

import dataclasses
from typing import Any

import numpy as np

from ._anndata import Cells
from ._arrays import Points, SparseRows, is_a, to_array
from ._columns import Layout
from ._errors import BrenierError
from ._frames import ArrowTable, DaskFrame, PandasFrame, PolarsFrame
from ._process import Array, Request
from ._table import Table
from ._xarray import Stacked, Variables

_KINDS: list[tuple[str, str, type[Table]]] = [
    ("pandas", "DataFrame", PandasFrame),
    ("dask.dataframe", "DataFrame", DaskFrame),
    ("polars", "DataFrame", PolarsFrame),
    ("polars", "LazyFrame", PolarsFrame),
    ("pyarrow", "Table", ArrowTable),
    ("pyarrow", "RecordBatch", ArrowTable),
    ("anndata", "AnnData", Cells),
    ("xarray", "Dataset", Variables),
    ("xarray", "DataArray", Stacked),
]
_MOST_LISTED = 20


def table(data: Any) -> Table:
    """The input behind the interface that all kinds share."""
    if isinstance(data, Table):
        return data
    for module, name, kind in _KINDS:
        if is_a(data, module, name):
            return kind(data)
    if hasattr(data, "to_pandas") and hasattr(data, "columns"):  # any other frame, so that its columns keep their names
        return PandasFrame(data.to_pandas())
    return Table(data)


@dataclasses.dataclass
class Sample:
    name: str
    points: Points
    columns: list[str] | None = None
    weights: Array | None = None
    groups: list[str] | None = None
    labels: list[str] | None = None

    def attach_to(self, request: Request) -> None:
        described = {"Name": self.name, "Cols": self.points.shape[1], "Columns": self.columns, "Groups": self.groups, "Labels": self.labels}
        described |= {"Points": request.attach(self.points), "Weights": request.attach(self.weights)}
        request.body.setdefault("Samples", []).append(described)

    def without_gaps(self) -> Sample:
        """A row with a NaN keeps its place, and loses its weight."""
        chunks = list(self.points.chunks()) if isinstance(self.points, SparseRows) and np.isnan(self.points.matrix.data).any() else None
        points = np.vstack(chunks) if chunks else self.points
        if isinstance(points, SparseRows):
            return self
        whole = np.asarray(~np.isnan(points).any(1))
        weights = np.where(whole, 1.0 if self.weights is None else self.weights, 0.0)
        return self if whole.all() else dataclasses.replace(self, points=np.where(whole[:, None], points, 0), weights=weights)


def has_column(data: Table, given: Any) -> bool:
    return isinstance(given, str) and data.has(given)


def _column(data: Table, given: Any, name: str) -> Any:
    """A column of the table if given is its name, and otherwise given itself, in the rows' order."""
    if not isinstance(given, str):
        return data.in_row_order(given)
    if not data.has(given):
        raise BrenierError(f"{name} has no column {given!r}")
    return data.column(given)


def _listed(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def label_text(value: Any) -> str:
    """A label as the command line would read it. A missing one is empty."""
    missing = value is None or is_a(value, "pandas._libs.missing", "NAType") or value != value
    return "" if missing else str(value)


def texts(data: Table, given: Any, name: str) -> list[str] | None:
    """Labels for the rows of data, from the name of a column or from an array."""
    if given is None:
        return None
    values = _column(data, given, name)
    if getattr(values, "dtype", None) == np.float32:  # as a Python float, 0.1 would gain digits
        return list(map(label_text, np.asarray(values)))
    return list(map(label_text, _listed(values)))


def read(data: Table, name: str, layout: Layout, weights: Any = None, groups: Any = None, labels: Any = None) -> Sample:
    """The coordinates in data; if both have names, the layout's, in that order."""
    excluded = [given for given in (weights, groups, labels) if isinstance(given, str)]
    sample = Sample(name, *data.coordinates(name, layout, excluded))
    if weights is not None:
        sample.weights = to_array(_column(data, weights, name), f"the weights of {name}").ravel()
    if groups is not None:
        sample.groups = list(map(str, _listed(_column(data, groups, name))))
    sample.labels = texts(data, labels, name)
    for kind, values in (("weights", sample.weights), ("groups", sample.groups), ("labels", sample.labels)):
        if values is not None and len(values) != len(sample.points):
            raise BrenierError(f"{name} has {len(sample.points)} rows, but {len(values)} {kind}")
    return sample


def split(data: Table, by: str, source: Any, target: Any) -> tuple[Table, Table]:
    """The rows whose column `by` is source, and those where it is target."""
    labels, masks = _listed(_column(data, str(by), "X")), []
    for role, label in (("source", source), ("target", target)):
        wanted = set(label) if isinstance(label, list | tuple | set) else {label}
        masks.append(np.array([value in wanted for value in labels], bool))
        if not masks[-1].any():
            raise BrenierError(f"no row has {by} = {label!r}; give {role}= one of {list(dict.fromkeys(labels))[:_MOST_LISTED]}")
    if (masks[0] & masks[1]).any():
        raise BrenierError("source= and target= choose the same rows")
    return data.subset(masks[0], by), data.subset(masks[1], by)


def for_each_side(label: Any, X: Table, Y: Table) -> tuple[Any, Any]:
    """What `label=` gives the two samples: the name of a column for those that have it, or one of a pair of arrays."""
    if label is None:
        return None, None
    if not isinstance(label, str):
        if not isinstance(label, tuple | list) or len(label) != 2:
            raise BrenierError(
                "label takes the name of a column, or a pair: the source's labels and the target's, either of which may be None"
            )
        return label[0], label[1]
    if not X.has(label) and not Y.has(label):
        raise BrenierError(f"neither sample has a column {label!r}")
    return label if X.has(label) else None, label if Y.has(label) else None
