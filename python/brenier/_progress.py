"""One progress bar, reused from stage to stage."""

import sys
from typing import Any


class Progress:
    def __init__(self, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._wanted = watched if wanted is None else wanted
        self._bar: Any = None
        self._stage = ""

    def show(self, stage: str, done: int, total: int) -> None:
        if not self._wanted:
            return
        if self._bar is None:
            from tqdm import tqdm  # the text bar needs no widgets, and notebooks draw it too

            self._bar = tqdm(desc=stage, total=total, unit="fit", leave=False)
        if stage != self._stage:
            self._stage = self._bar.desc = stage
            self._bar.reset(total)
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
