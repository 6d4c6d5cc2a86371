"""Says how to install what an optional feature needs, into the Python that runs triage.

triage is on no package index, so a hint names the packages of an extra and not the extra.
"""

import importlib.util
import shlex
import sys

# As in pyproject.toml.
EXTRAS = {
    "cluster": ("distributed>=2024.6.2",),
    "onnx": ("onnx>=1.18", "onnxruntime>=1.22"),
    "run": ("iree-base-runtime", "ml_dtypes>=0.5", "numpy>=2.0"),
}


def install_hint(extra: str) -> str:
    """Return the hint that tells the user how to install an extra, such as `run`."""
    if importlib.util.find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    else:  # uv and pipx make environments without it
        installer = ["uv", "pip", "install", "--python", sys.executable]
    return f"run `{shlex.join([*installer, *map(_matching_the_compiler, EXTRAS[extra])])}`"


def _matching_the_compiler(requirement: str) -> str:
    """Pin the runtime to the installed compiler's version, since it often refuses another's."""
    if requirement != "iree-base-runtime":
        return requirement
    from importlib.metadata import distributions  # slow to import

    compilers = distributions(name="iree-base-compiler")
    return next((f"{requirement}=={compiler.version}" for compiler in compilers), requirement)
