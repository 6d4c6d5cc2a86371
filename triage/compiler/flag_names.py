"""Which flags a build knows, and what it calls those that were renamed.

The build's own `--help-hidden` decides. A local build has no version number to go by.
"""

import difflib
import functools
import re
from collections.abc import Collection, Iterable, Mapping

from triage.compiler.flags import Flags, flag_name
from triage.compiler.toolchain import Toolchain

# Each row is one family of flags under the prefixes that it has had, newest first.
_RENAMED_PREFIXES = (
    ("iree-rocm-", "iree-hip-"),
    ("iree-dispatch-creation-", "iree-flow-"),
    ("iree-llvmcpu-", "iree-llvm-"),
)
# Each row is one flag under the names that it has had, newest first. The values are the same.
_RENAMED_FLAGS = (
    ("iree-rocm-target", "iree-hip-target", "iree-rocm-target-chip"),
    ("iree-cuda-target", "iree-hal-cuda-llvm-target-arch"),
    ("iree-cuda-target-features", "iree-hal-cuda-llvm-target-feature"),
    ("iree-parameter-import", "iree-opt-import-parameters"),
    ("iree-parameter-import-keys", "iree-opt-import-parameter-keys"),
    ("iree-parameter-import-maximum-size", "iree-opt-import-parameter-maximum-size"),
    ("iree-parameter-export", "iree-opt-export-parameters"),
    ("iree-parameter-export-minimum-size", "iree-opt-export-parameter-minimum-size"),
    ("iree-parameter-splat", "iree-opt-splat-parameters"),
    ("iree-codegen-add-tuner-attributes", "iree-config-add-tuner-attributes"),
    ("iree-dispatch-creation-data-tiling", "iree-dispatch-creation-experimental-data-tiling"),
    (
        "iree-dispatch-creation-enable-fuse-horizontal-contractions",
        "iree-global-opt-enable-fuse-horizontal-contractions",
    ),
    ("iree-hal-external-resources-mappable", "iree-stream-external-resources-mappable"),
    (
        "iree-codegen-llvmgpu-use-tile-and-fuse-matmul",
        "iree-codegen-llvmgpu-early-tile-and-fuse-matmul",
        "iree-codegen-llvmgpu-test-tile-and-fuse-matmul",
    ),
    (
        "iree-codegen-test-notify-transform-strategy-application",
        "iree-codegen-notify-transform-strategy-application",
    ),
)

_OPTION = re.compile(r"^ {2,4}--?(\w[\w.+-]*)(=| <)?", re.MULTILINE)
_REJECTED = re.compile(r"Unknown command line argument '(-[^']*)'")


@functools.cache
def known_flags(toolchain: Toolchain) -> Mapping[str, bool]:
    """The name of each flag of the build's `iree-compile`, and whether it needs a value."""
    known: dict[str, bool] = {}
    for name, value in _OPTION.findall(toolchain.help_text()):
        known.setdefault(name, bool(value))  # an optional value is listed after the bare flag
    return known


def name_among(name: str, known: Collection[str]) -> str | None:
    """`name` itself, or its older or newer name, whichever is `known`."""
    names = [name, *(other for row in _RENAMED_FLAGS if name in row for other in row)]
    for row in _RENAMED_PREFIXES:
        stems = [name.removeprefix(prefix) for prefix in row if name.startswith(prefix)]
        names += [prefix + stem for stem in stems for prefix in row]
    return next((name for name in names if name in known), None)


def translate_flags(flags: Iterable[str], toolchain: Toolchain) -> Flags:
    """The flags under this build's names. One that it lacks stays, for the build to reject."""
    known = known_flags(toolchain)
    return Flags(_under_known_name(flag, known) for flag in flags)


def unknown_flags(flags: Iterable[str], toolchain: Toolchain) -> tuple[str, ...]:
    """The flags that the build's help does not list. A wrapper with no help rules out none."""
    known = known_flags(toolchain)
    return tuple(f for f in flags if known and f.startswith("-") and flag_name(f) not in known)


def explain_rejected_flag(message: str, toolchain: Toolchain) -> str | None:
    """What to write instead, given the compiler's complaint about flags that it does not know.

    The compiler's own guess goes by edit distance, and offers CUDA's flag for HIP's.
    """
    flags = dict.fromkeys(_REJECTED.findall(message))
    return "; ".join(filter(None, (explain_unknown_flag(f, toolchain) for f in flags))) or None


def explain_unknown_flag(flag: str, toolchain: Toolchain) -> str | None:
    """What to write instead of a flag that was renamed or is misspelled."""
    known, name = known_flags(toolchain), flag_name(flag)
    if (renamed := _under_known_name(flag, known)) != flag:
        return f"--{name} is called --{flag_name(renamed)} in this build: use {renamed}"
    close = _misspelling_of(name, known)
    return close and f"this build has no --{name}; did you mean --{close}?"


def _under_known_name(flag: str, known: Collection[str]) -> str:
    name = flag_name(flag)
    return flag.replace(name, name_among(name, known) or name, 1) if flag.startswith("-") else flag


def _misspelling_of(name: str, known: Collection[str]) -> str | None:
    # Long shared prefixes make unrelated flags look alike, so only a near match counts.
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.92)
    return close[0] if close and close[0] != name else None
