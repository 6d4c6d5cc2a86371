"""Writes the bundle: a flat folder of text files, its zip, and the private folder beside it."""

import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from triage.bundle.contents import MOST_REAL_VALUES, Part, RealValues, ReductionResult
from triage.bundle.files import (
    GIST_FILE_BYTES,
    GIST_FILES,
    OUTPUT,
    PRIVATE_SUFFIX,
    README,
    REPORT,
    STATE_FILES,
)
from triage.bundle.folder import BundleFolder
from triage.bundle.privacy_filter import PrivacyFilter
from triage.bundle.readme import gist_command, issue_link, readme
from triage.bundle.side_files import is_text
from triage.system.events import note
from triage.system.inert import code_span, printable

# After Ctrl-C, a larger bundle gets no zip.
_QUICK_TO_ZIP = 10 << 20
_LISTED = 10


@dataclass(frozen=True)
class Posting:
    """The ways to post a bundle. There is no `gist` command for one that a gist cannot take."""

    gist: str | None
    issue: str


def write_files(folder: BundleFolder, result: ReductionResult) -> ReductionResult:
    """Write the whole folder, and add to the result what only the files can tell."""
    parts = (part for part in result.parts if "private_files" not in part.fields)
    result = replace(result, parts=tuple(_fitting(parts, folder)))
    door = PrivacyFilter(result)
    files = door.files()
    private = sorted(file.name for file in files if file.is_private)
    public = {file.name for file in files if not file.is_private} | {README, REPORT, OUTPUT}
    folder.keep_only({*public, *private, *STATE_FILES})
    # First, so that even a run that is killed here has said which files are its own.
    folder.write(door.report({"bundle": ".", "files": sorted(public), "private_files": private}))
    for file in files:
        folder.write(file)
    result = result.adding(_part_on_data(door, private, folder))
    write_texts(folder, result)
    return result


def write_texts(folder: BundleFolder, result: ReductionResult) -> Posting:
    """Write the files that tell of the others."""
    door = PrivacyFilter(result)
    output = printable(door.posted.output).strip("\n") or "(no output)"
    folder.write(door.prose(OUTPUT, _within_gist_limit(output) + "\n"))
    names = sorted({*_shipped(folder, result), README})
    paths = [folder.file(name) for name in names if name != README]
    too_big = [path.name for path in paths if path.stat().st_size > GIST_FILE_BYTES]
    binary = [path.name for path in paths if path.name not in too_big and not is_text(path)]
    folder.write(door.prose(README, readme(door.posted, output, names, too_big, binary)))
    folder.write(door.report({"bundle": ".", "files": names}))
    fits_a_gist = not too_big and not binary and len(names) <= GIST_FILES
    gist = gist_command(folder.path, names) if fits_a_gist else None
    return Posting(gist, issue_link(door.posted, door.text))


def write_zip(folder: BundleFolder, result: ReductionResult) -> None:
    """The folder is whole without it, so a parent that cannot be written is only a warning."""
    names = _shipped(folder, result)
    size = sum(folder.file(name).stat().st_size for name in names)
    top = os.fsencode(folder.zip.stem).decode(errors="replace")
    partial = folder.file(".zip.partial")
    try:
        folder.zip.unlink(missing_ok=True)  # an earlier run's
        if result.stopped == "interrupted" and size > _QUICK_TO_ZIP:
            return
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.write(folder.file(name), f"{top}/{name}")
        shutil.move(partial, folder.zip)
    except OSError as error:
        note(f"cannot write {folder.zip}: {error.strerror}; zip the folder yourself", "warning")
    finally:
        partial.unlink(missing_ok=True)


def _shipped(folder: BundleFolder, result: ReductionResult) -> list[str]:
    return sorted(name for name in folder.public if result.stopped or name not in STATE_FILES)


def _fitting(parts: Iterable[Part], folder: BundleFolder) -> Iterator[Part]:
    for part in parts:
        if taken := [file.name for file in part.files if folder.is_foreign(file.name)]:
            note(f"{taken[0]}, as your own file has that name", "left out")
        else:
            yield part


def _part_on_data(door: PrivacyFilter, private: list[str], folder: BundleFolder) -> Part:
    """Says where the user's own numbers are, to the reader and to the user."""
    holders = {name: real for name, real in door.holders().items() if name not in private}
    happened, context, summary = [], [], []
    if private:
        why = "real weights or inputs that the failure was not shown to need"
        if door.real.are_needed and not door.real.may_be_posted:
            why = f"real weights or inputs, of which the failure needs more than {MOST_REAL_VALUES}"
        listed = ", ".join(map(code_span, private[:_LISTED]))
        happened.append(
            f"**Files are missing:** this bundle lacks {listed}, because they would "
            f"reveal {why}. The "
            "reporter has them in a folder beside it, whose name ends in `-private`. The scripts "
            "and `triage replay` look for them there."
        )
        where = "left out"
        if folder.can_hold_private:
            where = f"kept out of the bundle, in {folder.sibling(PRIVATE_SUFFIX)}"
        summary.append(
            ("private", f"{', '.join(private[:_LISTED])}: {where}, because they would reveal {why}")
        )
        summary.append(
            (
                "next",
                "share that folder privately, or run again with --force --include-data to "
                "put those files in the bundle",
            )
        )
    if holders:
        real, names = sum(holders.values(), RealValues()), list(holders)[:_LISTED]
        count = real.count
        amount = (
            f"{count} real value{'s' * (count > 1)}" if count <= MOST_REAL_VALUES else "real values"
        )
        why = (
            "which the failure needs" if real.may_be_posted else "because --include-data was given"
        )
        context.append(f"This bundle has {amount} in {', '.join(map(code_span, names))}, {why}.")
        summary.append(("data", f"{amount} in {', '.join(names)}, {why}"))
    return Part(
        fields={"real_values": sorted(holders), "private_files": private},
        happened=tuple(happened),
        context=tuple(context),
        summary=tuple(summary),
    )


def _within_gist_limit(text: str) -> str:
    half = GIST_FILE_BYTES // 10
    return text if len(text) < 2 * half else f"{text[:half]}\n[... left out ...]\n{text[-half:]}"
