"""The limits on the size of what triage reads. Each is far above what a real model needs."""

from collections.abc import Iterable

from triage.errors import TriageError

IR_BYTES = 256 << 30
SMALL_FILE_BYTES = 16 << 20  # YAML, flag files, report.json
COMMAND_CHARACTERS = 1 << 20
FLAG_FILES = 64  # read for one command, nested ones included
YAML_VALUES = 200_000  # with aliases written out
YAML_DEPTH = 50

FOLDER_FILES = 20_000
FOLDER_DEPTH = 32
ARCHIVE_FILES = 20_000
ARCHIVE_BYTES = 64 << 30
# Deflate reaches about 1,030 on a run of one byte and 2 to 40 on IR. Small archives are exempt,
# because weights that are all zero pack as well as a bomb does.
ARCHIVE_RATIO = 200
ARCHIVE_RATIO_EXEMPT_BYTES = 128 << 20

BUNDLE_FILES = 300  # as many as a gist holds
ENCODED_FILE_BYTES = 256 << 20  # a side file in base64
SCREENED_FILE_BYTES = 512 << 20  # IR in a bundle, all of which is searched before it is compiled


def size_text(size: int) -> str:
    """Format a number of bytes, for example as `16 MiB`."""
    amount = float(size)
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if amount < 1024:
            return f"{amount:.4g} {unit}"
        amount /= 1024
    return f"{amount:.4g} TiB"


def check_command_length(words: Iterable[str]) -> None:
    """Refuse a command past the limit. What its flag files hold has a limit of its own."""
    if sum(len(word) + 1 for word in words) > COMMAND_CHARACTERS:
        hint = "move its long flags or values to a file, and name that file in the command"
        raise too_large("the command", COMMAND_CHARACTERS, hint)


def too_large(what: str, limit: int, hint: str) -> TriageError:
    return TriageError(f"{what} is larger than the limit of {size_text(limit)}", hint)
