"""`--test`: the script that judged each candidate, and what it says of the result."""

from triage.bundle.contents import BundleFile, Part
from triage.bundle.files import GIST_FILE_BYTES
from triage.bundle.privacy import private_name, without_script_comments
from triage.bundle.side_files import is_text
from triage.commands.reduce.extras.extra import Reduced
from triage.symptoms.script import Script
from triage.system.escaping import code_block, code_span, printable

_COPY, _OUTPUT = "test-script.txt", "test-output.txt"
_QUOTED_CHARACTERS = 3000


def script_part(symptom: Script, reduced: Reduced) -> Part:
    name = code_span(private_name(symptom.path.name))
    happened = [f"The script {name} exits 0 for the input below, which means that it sees the bug."]
    files, steps = [], []
    output = reduced.oracle.run(reduced.result.repro)[1].outcome.output
    if output := printable(output).strip("\n"):
        files.append(BundleFile(_OUTPUT, output[-GIST_FILE_BYTES // 5 :] + "\n"))
        happened += ["It prints:", code_block(output[-_QUOTED_CHARACTERS:], "text")]
    if symptom.path.stat().st_size < GIST_FILE_BYTES and is_text(symptom.path):
        text = without_script_comments(symptom.path.read_text("utf-8"))
        files.append(BundleFile(_COPY, text))
        steps.append(f"That only compiles it. To see the bug, run `{_COPY}` on `repro.mlir`.")
        if len(text) <= _QUOTED_CHARACTERS:
            steps.append(code_block(text))
    return Part(tuple(files), happened=tuple(happened), steps=tuple(steps))
