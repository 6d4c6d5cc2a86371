"""The `triage` entry point."""

import gc
import sys

from triage.errors import INTERRUPTED


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):  # importing click alone takes 4 times Python's start
        from triage.cli.overview import HELP

        print(HELP)
        return
    gc.set_threshold(50_000)  # imports and copies of IR make many objects, and little garbage
    try:
        from triage.cli.main import run
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    try:
        run()
    finally:
        gc.freeze()  # or Python walks every object once more on its way out


if __name__ == "__main__":
    main()
