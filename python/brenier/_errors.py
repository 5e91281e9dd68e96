"""What the package raises and warns of."""

import re

_ARGUMENTS = {
    "--bounds": "bounds=",
    "--candidate": "candidates=",
    "--columns": "columns=",
    "--drop-missing": "missing=np.nan",
    "--group": "source_groups= and target_groups=",
    "--keep-missing": "keep_missing=True",
    "--keep-outliers": "keep_outliers=True",
    "--label": "label=",
    "--missing": "missing=",
    "--replicates": "replicates=",
    "--sample": "sample=True",
    "--to": "to=",
    "--unbalanced": "unbalanced=True",
}


def in_python_words(message: str) -> str:
    """The program's message, with arguments in place of the command line's flags."""
    return re.sub(r"(?<![\w-])--[a-z-]+", lambda flag: _ARGUMENTS.get(flag[0], flag[0]), message)


class BrenierError(ValueError):
    """The data or the settings were refused, or no candidate finished."""


class NotFittedError(BrenierError, AttributeError):
    """The map was used before `fit`."""


class BrenierWarning(UserWarning):
    """Some rows were left out as outliers, or lie outside what the map covers."""
