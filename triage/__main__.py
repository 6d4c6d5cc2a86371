"""The `triage` entry point."""

import sys

from triage.errors import INTERRUPTED


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):  # importing click alone takes 4 times Python's start
        from triage.cli.overview import HELP

        print(HELP)
        return
    try:
        from triage.cli.main import run
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    run()


if __name__ == "__main__":
    main()
