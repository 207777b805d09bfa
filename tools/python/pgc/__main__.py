"""Starts the pgc command, which lies in this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = str(Path(__file__).with_name("pgc"))
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
