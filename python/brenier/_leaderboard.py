"""The ranking, as Python sees it."""

import html
from collections.abc import Iterator
from typing import Any

from ._errors import BrenierError, in_python_words

_Z95 = 1.96


class Leaderboard:
    """The candidates from best to worst, each a dict with the keys of `brenier fit --json`. It prints as a table."""

    def __init__(self, fields: dict[str, Any], text: str) -> None:
        self._fields, self._text = fields, in_python_words(text)
        self.selected: str = fields["selected"]
        self.candidates: list[dict[str, Any]] = fields["candidates"]
        self.labels: list[dict[str, Any]] = fields.get("labels", [])
        self.verdict: dict[str, Any] = fields["verdict"]

    def __len__(self) -> int:
        return len(self.candidates)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.candidates)

    def __getitem__(self, key: int | str) -> dict[str, Any]:
        """A candidate by its place or its ID."""
        return {c["id"]: c for c in self.candidates}[key] if isinstance(key, str) else self.candidates[key]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """The whole object that `brenier fit --json` prints."""
        return self._fields

    def to_frame(self) -> Any:
        """The candidates as a pandas frame, indexed by ID."""
        import pandas

        return pandas.DataFrame(self.candidates).set_index("id")

    def changes(self, label: str | None = None) -> Any:
        """The verdict's ranking of the columns as a pandas frame, with the ends of 95% intervals."""
        import pandas

        verdict = self.verdict
        if label is not None:
            boards = {line["label"]: line["leaderboard"] for line in self.labels if "leaderboard" in line}
            if label not in boards:
                raise BrenierError(f"the label {label!r} has no verdict of its own; those that have are {list(boards)[:20]}")
            verdict = boards[label]["verdict"]
        if "changes" not in verdict:
            raise BrenierError("this model was saved by 0.1.0, which did not rank the columns; fit it again")
        return pandas.DataFrame(map(_flatten, verdict["changes"])).set_index("column")


def _flatten(change: dict[str, Any]) -> dict[str, Any]:
    row = {"column": change["column"], "size": change["size"]}
    for name in ("mean", "deviation"):
        value, margin = change[name]["value"], _Z95 * change[name]["stderr"]
        row |= {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}
    return row | {name: change[name] for name in ("gap", "sampling_error") if name in change}
