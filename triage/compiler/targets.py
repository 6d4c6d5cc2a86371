"""Short names for what to compile for, such as `cpu` or `gfx942`, and the flags they stand for."""

import re

from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError

TARGET_FLAGS = (
    "iree-hal-target-device",
    "iree-hal-target-backends",
    "iree-hal-local-target-device-backends",
)
_DEVICE = "--iree-hal-target-device"
_BACKEND = "--iree-hal-local-target-device-backends"
# For each family: the flags that select it, and the flag that names its chip.
_FAMILIES = {
    "cpu": ((f"{_DEVICE}=local", f"{_BACKEND}=llvm-cpu"), "--iree-llvmcpu-target-cpu"),
    "vmvx": ((f"{_DEVICE}=local", f"{_BACKEND}=vmvx"), None),
    "hip": ((f"{_DEVICE}=hip",), "--iree-rocm-target"),
    "cuda": ((f"{_DEVICE}=cuda",), "--iree-cuda-target"),
    "vulkan": ((f"{_DEVICE}=vulkan",), "--iree-vulkan-target"),
    "metal": ((f"{_DEVICE}=metal",), None),
}
_ALIASES = {"llvm-cpu": "cpu", "rocm": "hip", "vulkan-spirv": "vulkan", "metal-spirv": "metal"}
# Only the family is told from a chip's name. Whether it knows the chip is for the build to say.
_CHIPS = {
    "hip": r"gfx\w+|mi\d{3}\w?|[cr]dna\d|rx\d{4}\w*|[rw]\d{4}|v710|phoenix|strix-\w+",
    "cuda": r"sm_\w+|[ahb]\d00|rtx\d{4}\w*|blackwell|hopper|ada|ampere|turing|volta|pascal",
    "vulkan": r"mali-\w+|valhall\d?|arm5gen|adreno\w*|vp_android\w+",
    "cpu": r"host|generic|x86-64(-v\d)?|znver\d|haswell|\w+lake(-\w+)?|\w+rapids",
}
# HIP code is built for one chip. The compiler takes most of these names only for Vulkan.
_CHIPS_OF = {
    "cdna1": ("gfx908",),
    "cdna2": ("gfx90a",),
    "cdna3": ("gfx942",),
    "cdna4": ("gfx950",),
    "rdna1": ("gfx1010", "gfx1011", "gfx1012"),
    "rdna2": ("gfx1030", "gfx1031", "gfx1032"),
    "rdna3": ("gfx1100", "gfx1101", "gfx1102"),
    "rdna4": ("gfx1200", "gfx1201"),
}
_CROSS_CPUS = {
    "aarch64": (
        "--iree-llvmcpu-target-cpu=generic",
        "--iree-llvmcpu-target-triple=aarch64-linux-gnu",
    ),
    "riscv64": (
        "--iree-llvmcpu-target-cpu=generic-rv64",
        "--iree-llvmcpu-target-triple=riscv64",
        "--iree-llvmcpu-target-abi=lp64d",
        "--iree-llvmcpu-target-cpu-features=+m,+a,+f,+d,+c",
    ),
}
_SELECTS_TARGET = re.compile(
    r"iree-hal-(target-(device|backends)|local-target-device-backends|default-device)$"
    r"|iree-(llvmcpu|rocm|hip|cuda|vulkan|metal)-target"
)


def target_flags(name: str, toolchain: Toolchain) -> Flags:
    """The flags for a family, a chip or `family:chip`, under the names that this build knows."""
    family, _, chip = name.strip().lower().partition(":")
    family = _ALIASES.get(family, family)
    if family in _CROSS_CPUS and not chip:
        return Flags((*_FAMILIES["cpu"][0], *_CROSS_CPUS[family]))
    if family not in _FAMILIES and not chip:
        family, chip = _family_of(family), family
    if family not in _FAMILIES or (chip and not _FAMILIES[family][1]):
        raise TriageError(
            f"there is no target called {name}",
            f"give one of {', '.join([*_FAMILIES, *_CROSS_CPUS])}, "
            "a chip such as gfx942, mi300x or sm_80, or both, as in vulkan:rdna3",
        )
    if family == "hip" and not chip:
        raise TriageError(f"the target {name} needs a chip", "give one such as gfx942 or mi300x")
    selection, chip_flag = _FAMILIES[family]
    if family == "hip" and len(_CHIPS_OF.get(chip, ())) == 1:
        chip = _CHIPS_OF[chip][0]
    if family == "cpu":
        chip = chip or "host"
    flags = Flags((*selection, f"{chip_flag}={chip}") if chip else selection)
    # Only AMD's flag has changed its name, and asking the build takes a process.
    return translate_flags(flags, toolchain) if family == "hip" else flags


def chip_hint(flags: Flags) -> str | None:
    """What to give instead, once the compiler has shown that it does not know the flags' chip."""
    amd = flags.value("iree-rocm-target") or flags.value("iree-hip-target") or ""
    if chips := _CHIPS_OF.get(amd.lower()):
        return f"{amd} is an architecture, and HIP needs a chip: give {' or '.join(chips)}"
    if nvidia := flags.value("iree-cuda-target"):
        return f"this build does not know {nvidia}: give an older chip, such as sm_80"
    return None


def target_of(flags: Flags) -> str:
    """The words that name the device and its back end."""
    return " ".join(flag_value(flag) for flag in flags if flag_name(flag) in TARGET_FLAGS)


def names_target(flags: Flags) -> bool:
    """Whether these flags choose a device or a back end by themselves."""
    return any(flag_name(flag) in TARGET_FLAGS[:2] for flag in flags)


def retargeted(flags: Flags, name: str, toolchain: Toolchain) -> Flags:
    """`flags` with the target `name` in place of any that they select."""
    others = (flag for flag in flags if not _SELECTS_TARGET.match(flag_name(flag)))
    return Flags((*target_flags(name, toolchain), *others))


def _family_of(chip: str) -> str:
    for family, pattern in _CHIPS.items():
        if re.fullmatch(pattern, chip):
            return family
    return ""
