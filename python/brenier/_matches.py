"""The result of matching two samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._process import Array


@dataclass(frozen=True, eq=False)
class Matches:
    """Each source row's likeliest target rows, and the types that go with them.

    Attributes
    ----------
    rows, probabilities : for each source row, the positions of its target rows from the likeliest down, and their chances.
        Where a row has fewer partners, the position is -1 and the chance 0.
    source_labels, source_confidence : the target's types as carried to each source row, if the target has types.
    target_labels, target_confidence : the source's types as carried to each target row, if only the source has types.
    table : a pandas frame with the share of each source type (its rows) that goes to each target type, if both have types.
    """

    rows: NDArray[np.int64]
    probabilities: Array
    source_labels: NDArray[np.object_] | None
    source_confidence: Array | None
    target_labels: NDArray[np.object_] | None
    target_confidence: Array | None
    _table: dict[str, Any] | None

    @property
    def table(self) -> Any:
        if self._table is None:
            return None
        import pandas

        return pandas.DataFrame(self._table["Shares"], index=self._table["From"], columns=self._table["To"])


def _votes(votes: list[dict[str, Any]] | None) -> tuple[NDArray[np.object_] | None, Array | None]:
    if votes is None:
        return None, None
    return np.array([vote["Label"] or None for vote in votes], dtype=object), np.array([vote["Probability"] for vote in votes])


def from_result(result: dict[str, Any], blobs: list[Any], source_rows: int) -> Matches:
    rows, probabilities = (blob.view(np.float64).reshape(source_rows, -1) for blob in blobs)
    return Matches(rows.astype(np.int64), probabilities, *_votes(result["SourceVotes"]), *_votes(result["TargetVotes"]), result["Table"])
