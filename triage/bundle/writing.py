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
from triage.bundle.issue_link import issue_link
from triage.bundle.privacy_filter import PrivacyFilter
from triage.bundle.readme import gist_command, readme
from triage.bundle.side_files import is_text
from triage.system.escaping import code_span, printable
from triage.system.events import note

# After Ctrl-C the user wants the prompt back, so a bundle that is larger than this gets no zip.
_QUICK_TO_ZIP_BYTES = 10 << 20
_MAX_LISTED_FILES = 10
# Kept at each end of a long output. At 4 bytes a character, both ends still fit a gist's file.
_OUTPUT_END_CHARACTERS = GIST_FILE_BYTES // 10
_HOW_TO_SHARE = (
    "share that folder privately, or run again with --force --include-data to put those files in "
    "the bundle"
)


@dataclass(frozen=True)
class Posting:
    """The ways to post a bundle: a `gh gist create` command, and a link to a new issue.

    `gist` is `None` if the bundle is too big for a gist or has a binary file.
    """

    gist: str | None
    issue: str


def write_files(folder: BundleFolder, result: ReductionResult) -> ReductionResult:
    """Write the whole folder. The returned result also says which files hold the user's data."""
    # A result that was written before has a part about its data, which is made afresh below.
    parts = (part for part in result.parts if "private_files" not in part.fields)
    result = replace(result, parts=tuple(_without_name_clashes(parts, folder)))
    privacy = folder.privacy_filter = PrivacyFilter(result)
    files = privacy.files()
    private = sorted(file.name for file in files if file.is_private)
    public = {file.name for file in files if not file.is_private} | {README, REPORT, OUTPUT}
    folder.keep_only({*public, *private, *STATE_FILES})
    # The report comes first, so that even a run that is killed here has listed its own files.
    listing = {"bundle": ".", "files": sorted(public), "private_files": private}
    folder.write(privacy.report(result, listing))
    for file in files:
        folder.write(file)
    result = result.adding(_part_about_data(privacy, private, folder))
    write_texts(folder, result)
    return result


def write_texts(folder: BundleFolder, result: ReductionResult) -> Posting:
    """Write the output, the README and the report again, for files that `write_files` wrote."""
    privacy = folder.privacy_filter
    assert privacy, "write_files comes first"
    redacted = privacy.redacted(result)
    output = printable(redacted.output).strip("\n") or "(no output)"
    folder.write(privacy.text_file(OUTPUT, _within_gist_limit(output) + "\n"))
    names = sorted({*_files_to_post(folder, result), README})
    paths = [folder.file(name) for name in names if name != README]
    too_big = [path.name for path in paths if path.stat().st_size > GIST_FILE_BYTES]
    binary = [path.name for path in paths if path.name not in too_big and not is_text(path)]
    folder.write(privacy.text_file(README, readme(redacted, output, names, too_big, binary)))
    folder.write(privacy.report(result, {"bundle": ".", "files": names}))
    fits_a_gist = not too_big and not binary and len(names) <= GIST_FILES
    gist = gist_command(folder.path, names) if fits_a_gist else None
    return Posting(gist, issue_link(redacted, privacy.scan))


def write_zip(folder: BundleFolder, result: ReductionResult) -> None:
    """Zip the public files. A failure is only a warning, as the folder is complete without it."""
    names = _files_to_post(folder, result)
    size = sum(folder.file(name).stat().st_size for name in names)
    top = os.fsencode(folder.zip.stem).decode(errors="replace")
    partial = folder.file(".zip.partial")
    try:
        folder.zip.unlink(missing_ok=True)  # an earlier run's
        if result.stopped == "interrupted" and size > _QUICK_TO_ZIP_BYTES:
            return
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.write(folder.file(name), f"{top}/{name}")
        shutil.move(partial, folder.zip)
    except OSError as error:
        note(f"cannot write {folder.zip}: {error.strerror}; zip the folder yourself", "warning")
    finally:
        partial.unlink(missing_ok=True)


def _files_to_post(folder: BundleFolder, result: ReductionResult) -> list[str]:
    """The public files. The resume state counts only if the reduction is unfinished."""
    return sorted(name for name in folder.public if result.stopped or name not in STATE_FILES)


def _without_name_clashes(parts: Iterable[Part], folder: BundleFolder) -> Iterator[Part]:
    """Leave out each part that would overwrite one of the user's own files."""
    for part in parts:
        if taken := [file.name for file in part.files if folder.is_foreign(file.name)]:
            note(f"{taken[0]}, as your own file has that name", "left out")
        else:
            yield part


def _part_about_data(privacy: PrivacyFilter, private: list[str], folder: BundleFolder) -> Part:
    """Tell the user and the bundle's reader which files are withheld, and which have real data."""
    public = {
        name: real for name, real in privacy.real_values_by_file().items() if name not in private
    }
    happened, context, summary = [], [], []
    if private:
        names, what = private[:_MAX_LISTED_FILES], _describe_withheld(privacy.real_values)
        happened.append(
            f"**Files are missing:** this bundle lacks {', '.join(map(code_span, names))}, "
            f"because they would reveal {what}. The reporter has them in a folder beside it, "
            "whose name ends in `-private`. The scripts and `triage replay` look for them there."
        )
        where = "left out"
        if folder.can_hold_private:
            where = f"kept out of the bundle, in {folder.sibling(PRIVATE_SUFFIX)}"
        summary.append(("private", f"{', '.join(names)}: {where}, to protect {what}"))
        summary.append(("next", _HOW_TO_SHARE))
    if public:
        real, names = sum(public.values(), RealValues()), list(public)[:_MAX_LISTED_FILES]
        amount = _describe_amount(real.count)
        why = "which the failure needs" if real.may_be_posted else "as --include-data was given"
        context.append(f"This bundle has {amount} in {', '.join(map(code_span, names))}, {why}.")
        summary.append(("data", f"{amount} in {', '.join(names)}, {why}"))
    return Part(
        fields={"real_values": sorted(public), "private_files": private},
        happened=tuple(happened),
        context=tuple(context),
        summary=tuple(summary),
    )


def _describe_withheld(real: RealValues) -> str:
    if real.are_needed and not real.may_be_posted:
        return f"real weights or inputs, of which the failure needs more than {MOST_REAL_VALUES}"
    return "real weights or inputs that the failure was not shown to need"


def _describe_amount(count: int) -> str:
    if count > MOST_REAL_VALUES:  # so many may not have been counted
        return "real values"
    return "1 real value" if count == 1 else f"{count} real values"


def _within_gist_limit(text: str) -> str:
    kept = _OUTPUT_END_CHARACTERS
    return text if len(text) < 2 * kept else f"{text[:kept]}\n[... left out ...]\n{text[-kept:]}"
