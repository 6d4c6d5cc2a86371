"""The list of commands. It imports nothing, so that `triage --help` answers at once."""

COMMANDS = {
    "reduce": "Shrink a failing input and write a bundle for a bug report.",
    "watch": "Run a Python script or test suite, and bundle what IREE gets wrong.",
    "check": "Compile once and name the failure.",
    "explain": "Find the pass and the pattern that made the IR wrong.",
    "classify": "Name and group the failures in logs, with no compiler.",
    "bisect": "Find the flag or the release behind a failure, or a workaround.",
    "matrix": "Compile many inputs under many flag sets, and compare.",
    "profile": "Say where the time of a slow compile goes.",
    "replay": "See whether a bundle still reproduces.",
}

HELP = "\n".join(
    [
        "Usage: triage [OPTIONS] COMMAND [ARGS]...",
        "",
        "  Name, reduce and bundle IREE's compile failures and wrong results.",
        "",
        "Options:",
        "  --version   Show the version and exit.",
        "  -h, --help  Show this message and exit.",
        "",
        "Commands:",
        *(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()),
        "",
        "Example:",
        "  triage reduce model.onnx --all --target gfx942",
        "",
        "Shell completion (bash; zsh and fish work alike):",
        '  eval "$(_TRIAGE_COMPLETE=bash_source triage)"',
    ]
)
