"""Arrays and tensors of any library as plain matrices. None of those libraries is imported unless it is in use."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._errors import BrenierError
from ._process import Array

_MOST_VALUES = 2**29  # as for a file
_CHUNK_VALUES = 2**20


def is_a(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def to_array(value: Any, name: str) -> Array:
    """Any array of real numbers, as contiguous float64."""
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        value = (value.double() if value.is_floating_point() else value).numpy()
    elif is_sparse(value):
        value = value.toarray()
    elif is_a(value, "numpy.ma", "MaskedArray"):
        value = value.astype(np.float64).filled(np.nan)
    try:
        if is_a(value, "pandas", "DataFrame"):
            if any(dtype.kind == "O" for dtype in value.dtypes):
                value = value.where(value.notna(), np.nan)
            value = value.to_numpy(np.float64, na_value=np.nan)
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


class SparseRows:
    """A sparse matrix that is made dense a few rows at a time, as it is sent."""

    def __init__(self, matrix: Any, name: str) -> None:
        self.matrix, self.name = matrix.tocsr(), name
        self.shape: tuple[int, int] = matrix.shape
        self.nbytes = 8 * self.shape[0] * self.shape[1]
        if self.shape[0] * self.shape[1] > _MOST_VALUES:
            raise BrenierError(f"{name} has the shape {self.shape}, over the limit of {_MOST_VALUES} values; choose fewer rows or columns")

    def __len__(self) -> int:
        return self.shape[0]

    def chunks(self) -> Iterator[Array]:
        rows = max(1, _CHUNK_VALUES // max(1, self.shape[1]))
        for first in range(0, len(self), rows):
            yield to_array(self.matrix[first : first + rows], self.name)


Points = Array | SparseRows


def to_points(value: Any, name: str) -> Points:
    return SparseRows(value, name) if is_sparse(value) and value.ndim == 2 else to_matrix(value, name)
