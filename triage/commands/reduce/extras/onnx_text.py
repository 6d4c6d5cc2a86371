"""`repro.onnxtxt`: the reduction as an ONNX model, for those who maintain the front end."""

from triage.bundle.contents import BundleFile, Part
from triage.bundle.files import MODEL
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.loading import with_splats
from triage.compiler.onnx.importing import import_model
from triage.compiler.onnx.model import has_onnx
from triage.compiler.onnx.ops import opset_of
from triage.errors import TriageError
from triage.system.install_hints import install_hint
from triage.system.scratch import new_scratch_dir


def _export(reduced: Reduced) -> Part | None:
    program = reduced.shrinker.states.get("program")
    if program is None or program.blobs or opset_of(program.best.module) is None:
        return None
    if not has_onnx():
        return Part(summary=(("left out", f"{MODEL}: it needs onnx; {install_hint('onnx')}"),))
    from triage.compiler.onnx.text import texts_of

    module, source = with_splats(program.best.module), reduced.initial.source
    names = {op.id: name for op in module.walk() if (name := source.describe(op).name)}
    for text in texts_of(module, names):
        file = new_scratch_dir() / MODEL
        file.write_text(text, "utf-8")
        try:
            imported = import_model(file, MODEL, program.case)
        except TriageError:
            continue
        if reduced.oracle.reproduces(imported.case(program.case, weights=True)):
            return Part((BundleFile(MODEL, text),))
    return Part(summary=(("left out", f"{MODEL}: no valid ONNX form of it fails the same way"),))


EXTRA = Extra(f"write {MODEL}", _export)
