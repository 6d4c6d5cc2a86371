"""`--test`: the script that judged each candidate."""

from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.formats.bundle.contents import BundleFile, Part
from triage.formats.bundle.limits import GIST_FILE_BYTES
from triage.formats.bundle.side_files import is_text
from triage.properties.script import Script
from triage.system.inert import code_span


def _copy_script(reduced: Reduced) -> Part | None:
    if not isinstance(reduced.result.symptom, Script):
        return None
    path = reduced.result.symptom.path
    happened = (f"The script {code_span(path.name)} shows a symptom for the input below.",)
    if path.stat().st_size >= GIST_FILE_BYTES or not is_text(path):
        return Part(happened=happened)
    text = path.read_text("utf-8")
    copy = BundleFile("test-script.txt", text, "The script that judged each candidate")
    return Part((copy,), happened=happened)


EXTRA = Extra("copy the script", _copy_script)
