"""Starts the `tdsl` command that the package holds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores it, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin/tdsl", ["tdsl", *sys.argv[1:]])


if __name__ == "__main__":
    main()
