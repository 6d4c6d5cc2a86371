"""The commands in a bundle: `// RUN:` lines, shell scripts, and lines to copy."""

import re
import shlex

from triage.compiler.case import Case
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.side_files import HERE, Packed, pack
from triage.system.inert import printable

_VARIABLES = {"iree-compile": "IREE_COMPILE", "iree-opt": "IREE_OPT", "llc": "LLC"}
_POSTABLE = re.compile(
    r"(?!\w*(TOKEN|KEY|SECRET|PASSW|CRED|AUTH|PROXY))[A-Za-z_]\w*", re.IGNORECASE
)
_NO_OUTPUT = ("-o", "/dev/null")
_FIND_BUNDLE = 'here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit'


def environment(case: Case) -> dict[str, str]:
    return {name: scrub(value) for name, value in case.env if _POSTABLE.fullmatch(name)}


def command_line(case: Case, file: str) -> str:
    """What a reader types in the bundle's folder."""
    settings = [f"{name}={shlex.quote(value)}" for name, value in environment(case).items()]
    return " ".join(
        [*settings, shlex.join([case.tool, file, *pack(case).flags_in(""), *_NO_OUTPUT])]
    )


def with_run_line(text: str, case: Case) -> str:
    flags = [flag.replace("%", "%%").replace(HERE, "%S/") for flag in pack(case).flags]
    line = printable(shlex.join([case.tool, "%s", *flags, *_NO_OUTPUT])).replace("\n", " ")
    return f"// RUN: {line}\n{text}"


def case_script(case: Case, file: str) -> str:
    return script(case.tool, file, pack(case), environment(case))


def script(tool: str, file: str, packed: Packed, env: dict[str, str]) -> str:
    variable = _VARIABLES[tool]
    lines = [
        "#!/bin/sh",
        f"# Runs the failing command, and exits as it does. Set {variable} to use another build.",
        _FIND_BUNDLE,
        *(f"export {name}={shlex.quote(value)}" for name, value in env.items()),
    ]
    side, start = '"$here"/', "exec "
    if packed.encoded:
        side, start = '"$side"/', ""
        lines += ["side=$(mktemp -d) || exit", "trap 'rm -rf \"$side\"' EXIT"]
        for name in packed.files:
            quoted = shlex.quote(name)
            is_encoded = name in packed.encoded
            read = f'base64 -d <"$here"/{quoted}.base64' if is_encoded else f'cat "$here"/{quoted}'
            lines.append(f"{read} >{side}{quoted} || exit")
    words = [side.join(map(shlex.quote, flag.split(HERE))) for flag in packed.flags]
    command = [f'{start}"${{{variable}:-{tool}}}" "$here"/{file}', *words, shlex.join(_NO_OUTPUT)]
    return "\n".join([*lines, " \\\n  ".join(command), ""])
