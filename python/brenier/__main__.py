"""The `brenier` command, from the copy inside this package."""

import os
import subprocess
import sys

from ._process import PROGRAM


def main() -> None:
    if os.name == "nt":  # there exec would return to the shell at once
        sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))
    os.execv(PROGRAM, ["brenier", *sys.argv[1:]])


if __name__ == "__main__":
    main()
