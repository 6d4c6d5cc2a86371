"""The one place that recognises what a compile is for: its back end, its chip and its device.

`Target.of` reads a target from flags, `Target.named` reads a short name such as `cpu` or `gfx942`,
and `Target.flags` writes a target out for a given build.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError


@dataclass(frozen=True)
class _Backend:
    """How one of IREE's back ends is spelled."""

    # What `--target` calls it.
    short_name: str
    # The value of `--iree-hal-target-device`.
    device: str
    # Matches the values of flags, and the names in IR, that mean this back end.
    pattern: str
    # The flag that names its chip, and then any older names of that flag.
    chip_flags: tuple[str, ...] = ()
    # Matches its chips' names. Whether a chip exists is for the compiler to say.
    chip_pattern: str = ""
    # Two chips of different generations, for trying whether a failure depends on the chip.
    sample_chips: tuple[str, ...] = ()


CPU, VMVX = "llvm-cpu", "vmvx"
ROCM, CUDA = "rocm", "cuda"
_LOCAL = "local"
# GPUs come first: where flags name a GPU and the host, the program is run on the GPU.
_BACKENDS = {
    ROCM: _Backend(
        "hip",
        "hip",
        "rocm|hip|amdgpu",
        ("iree-rocm-target", "iree-hip-target", "iree-rocm-target-chip"),
        r"gfx\w+|mi\d{3}\w?|[cr]dna\d|rx\d{4}\w*|[rw]\d{4}|v710|phoenix|strix-\w+",
        ("gfx942", "gfx1100"),
    ),
    CUDA: _Backend(
        "cuda",
        "cuda",
        "cuda",
        ("iree-cuda-target",),
        r"sm_\w+|[ahb]\d00|rtx\d{4}\w*|blackwell|hopper|ada|ampere|turing|volta|pascal",
        ("sm_80", "sm_60"),
    ),
    "vulkan-spirv": _Backend(
        "vulkan",
        "vulkan",
        "vulkan",
        ("iree-vulkan-target",),
        r"mali-\w+|valhall\d?|arm5gen|adreno\w*|vp_android\w+",
    ),
    "metal-spirv": _Backend("metal", "metal", "metal"),
    CPU: _Backend(
        "cpu",
        _LOCAL,
        "llvm-cpu",
        ("iree-llvmcpu-target-cpu",),
        r"host|generic|x86-64(-v\d)?|znver\d|haswell|\w+lake(-\w+)?|\w+rapids",
        ("generic", "x86-64-v4"),
    ),
    VMVX: _Backend("vmvx", _LOCAL, "vmvx"),
}
BACKENDS = tuple(_BACKENDS)
# The runtime's device for the back ends that run on the host.
HOST_DEVICE = "local-task"

# HIP code is built for one chip. The compiler takes most of these names only for Vulkan.
_CHIPS_OF_AMD_ARCHITECTURE = {
    "cdna1": ("gfx908",),
    "cdna2": ("gfx90a",),
    "cdna3": ("gfx942",),
    "cdna4": ("gfx950",),
    "rdna1": ("gfx1010", "gfx1011", "gfx1012"),
    "rdna2": ("gfx1030", "gfx1031", "gfx1032"),
    "rdna3": ("gfx1100", "gfx1101", "gfx1102"),
    "rdna4": ("gfx1200", "gfx1201"),
}
# For each other architecture that `--target` knows: its plainest chip, and the flags it needs.
_CROSS_CPUS = {
    "aarch64": ("generic", ("--iree-llvmcpu-target-triple=aarch64-linux-gnu",)),
    "riscv64": (
        "generic-rv64",
        (
            "--iree-llvmcpu-target-triple=riscv64",
            "--iree-llvmcpu-target-abi=lp64d",
            "--iree-llvmcpu-target-cpu-features=+m,+a,+f,+d,+c",
        ),
    ),
}

_DEVICE_FLAG = "iree-hal-target-device"
_BACKENDS_FLAG = "iree-hal-target-backends"
_LOCAL_BACKENDS_FLAG = "iree-hal-local-target-device-backends"
_CHOOSES_DEVICE = re.compile(
    r"iree-hal-(target-(device|backends)|default-device|local-\w+-device-backends)"
)
_TARGET_OPTION = re.compile(
    r"iree-(?:llvmcpu|rocm|hip|cuda|vulkan|metal)-target(?:-(?P<aspect>[\w-]+))?"
)
_CHIP_ASPECTS = (None, "cpu", "triple", "platform", "chip")
_FEATURE_ASPECTS = ("cpu-features", "features", "abi")
_BACKEND_IN_IR = re.compile(r'#hal\.executable\.target<"([\w-]+)"')
# IR has this attribute once the compiler has chosen its device, and flags no longer change it.
DEVICE_ATTRIBUTE = "#hal.device.target"


@dataclass(frozen=True)
class Target:
    """What to compile for. An empty `chip` leaves the choice to the compiler.

    `device` is the runtime's name for the device that runs the result. `cross_flags` are the
    further flags that a CPU of another architecture needs.
    """

    backend: str
    chip: str = ""
    device: str = HOST_DEVICE
    cross_flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, flags: Flags) -> "Target | None":
        """The target that the flags choose, or `None`. Of several, a GPU is preferred."""
        backends = backends_of(flags)
        if not backends:
            return None
        backend = backends[0]
        device = _runtime_device(backend)
        # AMD's chips have a second driver, which takes the same back end.
        if backend == ROCM and not re.search("hip|rocm", _device_words(flags)):
            device = "amdgpu"
        return cls(backend, chip_of(flags, backend), device)

    @classmethod
    def named(cls, name: str) -> "Target":
        """The target for a value of `--target`: a back end, a chip, or `backend:chip`."""
        first, _, chip = name.strip().lower().partition(":")
        if first in _CROSS_CPUS and not chip:
            chip, cross_flags = _CROSS_CPUS[first]
            return cls(CPU, chip, cross_flags=cross_flags)
        backend = _backend_called(first)
        if backend is None and not chip:
            backend, chip = _backend_of_chip(first), first
        if backend is None or (chip and not _BACKENDS[backend].chip_flags):
            short_names = [each.short_name for each in _BACKENDS.values()]
            raise TriageError(
                f"there is no target called {name}",
                f"give one of {', '.join([*short_names, *_CROSS_CPUS])}, "
                "a chip such as gfx942, mi300x or sm_80, or both, as in vulkan:rdna3",
            )
        if backend == ROCM and not chip:
            raise TriageError(
                f"the target {name} needs a chip", "give one such as gfx942 or mi300x"
            )
        if backend == ROCM and len(_CHIPS_OF_AMD_ARCHITECTURE.get(chip, ())) == 1:
            chip = _CHIPS_OF_AMD_ARCHITECTURE[chip][0]
        if backend == CPU and not chip:
            chip = "host"
        return cls(backend, chip, _runtime_device(backend))

    def flags(self, toolchain: Toolchain) -> Flags:
        """The flags that choose this target, under the names that the build knows."""
        device = _BACKENDS[self.backend].device
        selection = [f"--{_DEVICE_FLAG}={device}"]
        if device == _LOCAL:
            selection.append(f"--{_LOCAL_BACKENDS_FLAG}={self.backend}")
        flags = Flags((*selection, *self._chip_flags()))
        # Only AMD's flag has changed its name, and asking the build takes a process.
        return translate_flags(flags, toolchain) if self.backend == ROCM else flags

    def portable_flags(self) -> Flags:
        """The flags that choose this target by its back end alone, which every release knows."""
        return Flags((f"--{_BACKENDS_FLAG}={self.backend}", *self._chip_flags()))

    def _chip_flags(self) -> tuple[str, ...]:
        if not self.chip:
            return self.cross_flags
        return (f"--{_BACKENDS[self.backend].chip_flags[0]}={self.chip}", *self.cross_flags)


def names_target(flags: Flags) -> bool:
    """Whether the flags choose a device, even one that is not known here."""
    return _DEVICE_FLAG in flags.names or _BACKENDS_FLAG in flags.names


def backends_of(flags: Flags) -> list[str]:
    """Every back end that the flags choose, GPUs first."""
    return _backends_among(_device_words(flags))


def backends_in_ir(text: str) -> list[str]:
    """Every back end that the IR's executables name, GPUs first."""
    return _backends_among(" ".join(_BACKEND_IN_IR.findall(text)))


def chip_of(flags: Flags, backend: str) -> str:
    """The chip that the flags give for a back end, or an empty string."""
    for name in _BACKENDS[backend].chip_flags:
        if chip := flags.value(name):
            return chip
    return ""


def implied_device(flags: Flags) -> str:
    """The runtime's device for a module that was compiled with these flags."""
    target = Target.of(flags)
    return target.device if target else HOST_DEVICE


def may_need_another_cpu(flags: Flags) -> bool:
    """Whether the code may use instructions that this machine's processor lacks."""
    features = flags.value("iree-llvmcpu-target-cpu-features") or "host"
    return chip_of(flags, CPU) not in ("", "generic", "host") or features != "host"


def chooses_target(flag: str) -> bool:
    """Whether the flag chooses a device, a back end or a chip."""
    name = flag_name(flag)
    option = _TARGET_OPTION.fullmatch(name)
    return option["aspect"] in _CHIP_ASPECTS if option else bool(_CHOOSES_DEVICE.fullmatch(name))


def describes_target(flag: str) -> bool:
    """Whether the flag chooses a target or lists its features, rather than tuning the code."""
    option = _TARGET_OPTION.fullmatch(flag_name(flag))
    return chooses_target(flag) or (option is not None and option["aspect"] in _FEATURE_ASPECTS)


def retargeted(flags: Flags, name: str, toolchain: Toolchain) -> Flags:
    """Replace the target in `flags`, and all of its options, with the target called `name`."""
    others = [
        flag
        for flag in flags
        if not chooses_target(flag) and not _TARGET_OPTION.fullmatch(flag_name(flag))
    ]
    return Flags((*Target.named(name).flags(toolchain), *others))


def contradicting_flag(flags: Flags, name: str, toolchain: Toolchain) -> str | None:
    """The flag, if any, with which `flags` would turn the target called `name` into another.

    They may still choose the chip if the name leaves that open, as `cpu` and `vulkan` do.
    """
    target = Target.named(name)
    merged = target.flags(toolchain).adding(*flags)
    devices = [flag_value(flag) for flag in merged if flag_name(flag) == _DEVICE_FLAG]
    # The host's back end is named by a flag of its own, which has no effect without its device.
    lacks_host = target.device == HOST_DEVICE and _LOCAL not in " ".join(devices)
    if lacks_host or target.backend not in backends_of(merged):
        return next(flag for flag in flags if _CHOOSES_DEVICE.fullmatch(flag_name(flag)))
    names_chip = target.chip and (target.backend != CPU or target.chip in name.lower())
    chip_flags = _BACKENDS[target.backend].chip_flags if names_chip else ()
    chips = (flag for flag in flags if flag_name(flag) in chip_flags)
    return next((flag for flag in chips if flag_value(flag) != target.chip), None)


def other_targets(flags: Flags) -> Iterator[tuple[Flags, str]]:
    """The flags for another chip and then for another back end, each with that target's name."""
    # The sample CPUs are x86, so they do not suit a triple that the user chose.
    if flags.value("iree-llvmcpu-target-triple") is None:
        for flag in flags:
            for backend in _BACKENDS.values():
                chips = [chip for chip in backend.sample_chips if chip != flag_value(flag)]
                if chips and flag_name(flag) in backend.chip_flags:
                    yield flags.adding(f"--{flag_name(flag)}={chips[0]}"), chips[0]
    rest = Flags(flag for flag in flags if not chooses_target(flag))
    if CPU in backends_of(flags):
        yield rest.adding(*Target(VMVX).portable_flags()), VMVX
    else:
        yield rest.adding(*Target(CPU, "generic").portable_flags()), "the CPU"


def chip_hint(flags: Flags) -> str | None:
    """What to give instead, once the compiler has shown that it does not know the flags' chip."""
    amd = chip_of(flags, ROCM)
    if chips := _CHIPS_OF_AMD_ARCHITECTURE.get(amd.lower()):
        return f"{amd} is an architecture, and HIP needs a chip: give {' or '.join(chips)}"
    if nvidia := chip_of(flags, CUDA):
        return f"this build does not know {nvidia}: give an older chip, such as sm_80"
    return None


def _device_words(flags: Flags) -> str:
    names = (_DEVICE_FLAG, _BACKENDS_FLAG, _LOCAL_BACKENDS_FLAG)
    return " ".join(flag_value(flag) for flag in flags if flag_name(flag) in names)


def _backends_among(words: str) -> list[str]:
    return [name for name, backend in _BACKENDS.items() if re.search(backend.pattern, words)]


def _backend_called(word: str) -> str | None:
    for name, backend in _BACKENDS.items():
        if word in (name, backend.short_name):
            return name
    return None


def _backend_of_chip(chip: str) -> str | None:
    for name, backend in _BACKENDS.items():
        if backend.chip_pattern and re.fullmatch(backend.chip_pattern, chip):
            return name
    return None


def _runtime_device(backend: str) -> str:
    device = _BACKENDS[backend].device
    return HOST_DEVICE if device == _LOCAL else device
