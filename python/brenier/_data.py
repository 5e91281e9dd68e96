"""Arrays, frames, tensors and AnnData as plain matrices, and back. None of those libraries is imported unless it is in use."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _frames
from ._errors import BrenierError
from ._frames import Layout
from ._process import Array, Request


def is_a(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def to_array(value: Any, name: str) -> Array:
    """Any array of real numbers, as contiguous float64."""
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        value = (value.double() if value.is_floating_point() else value).numpy()
    elif is_a(value, "pandas", "DataFrame"):
        if any(dtype.kind == "O" for dtype in value.dtypes):
            value = value.where(value.notna(), np.nan)
        value = value.to_numpy(np.float64, na_value=np.nan)
    elif hasattr(value, "toarray"):
        value = value.toarray()
    elif is_a(value, "numpy.ma", "MaskedArray"):
        value = value.astype(np.float64).filled(np.nan)
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO" or value is None:
            raise TypeError(f"it holds {'nothing' if value is None else array.dtype}")
        return np.ascontiguousarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise BrenierError(f"{name} must be an array of real numbers: {error}") from None


def to_matrix(value: Any, name: str) -> Array:
    """Points as rows. A vector is one column."""
    array = to_array(value, name)
    if array.ndim > 2:
        raise BrenierError(f"{name} has the shape {array.shape}; reshape it to one row for each point")
    return array if array.ndim == 2 else array[:, None]


@dataclass
class Sample:
    name: str
    points: Array
    columns: list[str] | None = None
    weights: Array | None = None
    groups: list[str] | None = None
    labels: list[str] | None = None

    def attach_to(self, request: Request) -> None:
        described = {"Name": self.name, "Cols": self.points.shape[1], "Columns": self.columns, "Groups": self.groups, "Labels": self.labels}
        described |= {"Points": request.attach(self.points), "Weights": request.attach(self.weights)}
        request.body.setdefault("Samples", []).append(described)


def _as_pandas(data: Any) -> Any:
    """Polars and Arrow tables go through pandas, so that their columns keep their names."""
    return data.to_pandas() if hasattr(data, "to_pandas") and hasattr(data, "columns") else data


def _annotated(data: Any, name: str, layout: Layout) -> Sample:
    if layout.obsm is not None:
        if layout.obsm not in data.obsm:
            raise BrenierError(f"{name} has no obsm[{layout.obsm!r}]; it has {list(data.obsm)}")
        return read(data.obsm[layout.obsm], name, layout)
    if layout.columns is None and layout.dim not in (None, data.n_vars):
        raise BrenierError(f"{name} has {data.n_vars} variables, but the map takes {layout.dim}; give obsm= one of {list(data.obsm)}")
    points, names = to_matrix(data.X.to_memory() if hasattr(data.X, "to_memory") else data.X, name), list(map(str, data.var_names))
    if layout.columns is None or layout.columns == names:
        return Sample(name, points, names)
    return Sample(name, np.ascontiguousarray(points[:, _frames.positions(names, layout.columns, name)]), layout.columns)


def _table(data: Any) -> Any:
    return data.obs if is_a(data, "anndata", "AnnData") else _as_pandas(data)


def has_column(data: Any, given: Any) -> bool:
    return isinstance(given, str) and given in getattr(_table(data), "columns", ())


def _column(data: Any, given: Any, name: str) -> Any:
    """A column of a frame or of AnnData's obs if given is its name, and otherwise given itself, in the rows' order."""
    table = _table(data)
    if isinstance(given, str):
        if not has_column(data, given):
            raise BrenierError(f"{name} has no column {given!r}")
        return table[given]
    labelled = is_a(given, "pandas", "Series") and is_a(table, "pandas", "DataFrame")
    return given.loc[table.index] if labelled and given.index.is_unique and table.index.isin(given.index).all() else given


def label_text(value: Any) -> str:
    """A label as the command line would read it. A missing one is empty."""
    missing = value is None or is_a(value, "pandas._libs.missing", "NAType") or value != value
    return "" if missing else str(value)


def texts(data: Any, given: Any, name: str) -> list[str] | None:
    """Labels for the rows of data, from the name of a column or from an array."""
    if given is None:
        return None
    values = _column(data, given, name)
    return list(map(label_text, values.tolist() if hasattr(values, "tolist") else values))


def read(data: Any, name: str, layout: Layout, weights: Any = None, groups: Any = None, labels: Any = None) -> Sample:
    """The coordinates in data; if both have names, the layout's, in that order."""
    data = _as_pandas(data)
    if is_a(data, "anndata", "AnnData"):
        sample = _annotated(data, name, layout)
    elif is_a(data, "pandas", "DataFrame"):
        excluded = [given for given in (weights, groups, labels) if isinstance(given, str)]
        if layout.columns is None and layout.dim is None:
            _frames.warn_of_lookalikes(data, name, excluded)
        positions, names = _frames.features(data, name, layout, excluded)
        whole = positions == list(range(data.shape[1]))
        sample = Sample(name, to_matrix(data if whole else data.iloc[:, positions], name), names)
    else:
        sample = Sample(name, to_matrix(data, name))
    if weights is not None:
        sample.weights = to_array(_column(data, weights, name), f"the weights of {name}").ravel()
    if groups is not None:
        names_of_groups = _column(data, groups, name)
        sample.groups = list(map(str, names_of_groups.tolist() if hasattr(names_of_groups, "tolist") else names_of_groups))
    sample.labels = texts(data, labels, name)
    for kind, values in (("weights", sample.weights), ("groups", sample.groups), ("labels", sample.labels)):
        if values is not None and len(values) != len(sample.points):
            raise BrenierError(f"{name} has {len(sample.points)} rows, but {len(values)} {kind}")
    return sample


def split(data: Any, by: str, source: Any, target: Any) -> tuple[Any, Any]:
    """The rows of a frame or AnnData whose column `by` is source, and those where it is target."""
    data = _as_pandas(data)
    labels, masks = _column(data, str(by), "X"), []
    for role, label in (("source", source), ("target", target)):
        masks.append(labels.isin(label if isinstance(label, list | tuple | set) else [label]).to_numpy())
        if not masks[-1].any():
            raise BrenierError(f"no row has {by} = {label!r}; give {role}= one of {labels.unique().tolist()[:20]}")
    if (masks[0] & masks[1]).any():
        raise BrenierError("source= and target= choose the same rows")
    first, second = (data[mask].drop(columns=by) if is_a(data, "pandas", "DataFrame") else data[mask] for mask in masks)
    return first, second


def like(data: Any, points: Array, layout: Layout, labels: Any = None) -> Any:
    """Points in the form in which data came. A frame keeps its index and its other columns."""
    data = _as_pandas(data)
    if is_a(data, "pandas", "DataFrame"):
        positions, _ = _frames.features(data, "X", layout, [labels] if isinstance(labels, str) else [])
        if positions == list(range(data.shape[1])):
            return type(data)(points, index=data.index, columns=data.columns)
        frame = data.copy()
        frame.isetitem(positions, points)
        return frame
    if is_a(data, "pandas", "Series"):
        return type(data)(points[:, 0], index=data.index, name=data.name)
    shaped = points[:, 0] if points.shape[1] == 1 and not is_a(data, "anndata", "AnnData") and np.ndim(data) == 1 else points
    if is_a(data, "torch", "Tensor"):
        tensor = sys.modules["torch"].from_numpy(shaped)
        return tensor.to(data.device, data.dtype if data.is_floating_point() else None)
    return shaped


def for_each_side(label: Any, X: Any, Y: Any) -> tuple[Any, Any]:
    """What `label=` gives the two samples: the name of a column for those that have it, or one of a pair of arrays."""
    if label is None:
        return None, None
    if not isinstance(label, str):
        if not isinstance(label, tuple | list) or len(label) != 2:
            raise BrenierError(
                "label takes the name of a column, or a pair: the source's labels and the target's, either of which may be None"
            )
        return label[0], label[1]
    if not has_column(X, label) and not has_column(Y, label):
        raise BrenierError(f"neither sample has a column {label!r}")
    return label if has_column(X, label) else None, label if has_column(Y, label) else None
