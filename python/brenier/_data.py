"""Arrays, frames, tensors and AnnData as plain matrices, and back. None of those libraries is imported unless it is in use."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import BrenierError
from ._process import Array, Request


def is_a(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def to_array(value: Any, name: str) -> Array:
    """Any array of real numbers, as contiguous float64."""
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu()
        value = (value.double() if value.is_floating_point() else value).numpy()
    elif is_a(value, "pandas", "DataFrame"):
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

    def attach_to(self, request: Request) -> None:
        described = {"Name": self.name, "Cols": self.points.shape[1], "Columns": self.columns, "Groups": self.groups}
        described |= {"Points": request.attach(self.points), "Weights": request.attach(self.weights)}
        request.body.setdefault("Samples", []).append(described)


def _positions(names: list[str], wanted: list[str], name: str) -> list[int]:
    """Where each wanted column is. Case matters only where it tells columns apart."""
    places = {label.lower(): k for k, label in enumerate(names)} | {"=" + label: k for k, label in enumerate(names)}
    found = [places.get("=" + label, places.get(label.lower(), -1)) for label in wanted]
    if -1 in found:
        raise BrenierError(f"{name} has no numeric column {wanted[found.index(-1)]!r}, which the map needs")
    return found


def _features(frame: Any, name: str, wanted: list[str] | None, excluded: list[str]) -> tuple[list[int], list[str] | None]:
    """The positions of a frame's coordinates, and their names if it has any."""
    labels = list(frame.columns)
    # read_csv turns a saved index into "Unnamed: 0".
    numeric = [k for k, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf" and labels[k] not in [*excluded, "Unnamed: 0"]]
    if all(isinstance(labels[k], int | np.integer) for k in numeric):
        return numeric, None
    names = [str(labels[k]) for k in numeric]
    if len(set(names)) < len(names):
        raise BrenierError(f"{name} has two columns of the same name; rename one")
    return (numeric, names) if wanted is None else ([numeric[k] for k in _positions(names, wanted, name)], wanted)


def _annotated(data: Any, name: str, obsm: str | None, wanted: list[str] | None) -> Sample:
    if obsm is not None:
        if obsm not in data.obsm:
            raise BrenierError(f"{name} has no obsm[{obsm!r}]; it has {list(data.obsm)}")
        return Sample(name, to_matrix(data.obsm[obsm], name))
    points, names = to_matrix(data.X, name), list(map(str, data.var_names))
    if wanted is None or wanted == names:
        return Sample(name, points, names)
    return Sample(name, np.ascontiguousarray(points[:, _positions(names, wanted, name)]), wanted)


def _column(data: Any, given: Any, name: str) -> Any:
    """A column of a frame or of AnnData's obs if given is its name, and otherwise given itself."""
    if not isinstance(given, str):
        return given
    table = data.obs if is_a(data, "anndata", "AnnData") else data
    if given not in getattr(table, "columns", ()):
        raise BrenierError(f"{name} has no column {given!r}")
    return table[given]


def read(data: Any, name: str, obsm: str | None, wanted: list[str] | None = None, weights: Any = None, groups: Any = None) -> Sample:
    """The coordinates in data; if both have names, those wanted, in that order."""
    if is_a(data, "anndata", "AnnData"):
        sample = _annotated(data, name, obsm, wanted)
    elif is_a(data, "pandas", "DataFrame"):
        positions, names = _features(data, name, wanted, [given for given in (weights, groups) if isinstance(given, str)])
        whole = positions == list(range(data.shape[1]))
        sample = Sample(name, to_matrix(data if whole else data.iloc[:, positions], name), names)
    else:
        sample = Sample(name, to_matrix(data, name))
    if weights is not None:
        sample.weights = to_array(_column(data, weights, name), f"the weights of {name}").ravel()
    if groups is not None:
        labels = _column(data, groups, name)
        sample.groups = list(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))
    return sample


def split(data: Any, by: str, source: Any, target: Any) -> tuple[Any, Any]:
    """The rows of a frame or AnnData whose column `by` is source, and those where it is target."""
    labels = _column(data, by, "X")
    parts = []
    for role, label in (("source", source), ("target", target)):
        chosen = labels.isin(label if isinstance(label, list | tuple | set) else [label]).to_numpy()
        if not chosen.any():
            raise BrenierError(f"no row has {by} = {label!r}; give {role}= one of {labels.unique().tolist()[:20]}")
        parts.append(data[chosen].drop(columns=by) if is_a(data, "pandas", "DataFrame") else data[chosen])
    return parts[0], parts[1]


def like(data: Any, points: Array, wanted: list[str] | None) -> Any:
    """Points in the form in which data came. A frame keeps its index and its other columns."""
    if is_a(data, "pandas", "DataFrame"):
        positions, _ = _features(data, "X", wanted, [])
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
