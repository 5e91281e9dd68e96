"""The ranking, as Python sees it."""

import html
from collections.abc import Iterator
from typing import Any


class Leaderboard:
    """The candidates from best to worst, each a dict with the keys of `brenier fit --json`. It prints as a table."""

    def __init__(self, fields: dict[str, Any], text: str) -> None:
        self._fields, self._text = fields, text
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
