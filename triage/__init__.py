"""Name, reduce and bundle `iree-compile` failures."""

__version__ = "0.1.0"
