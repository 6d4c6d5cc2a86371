"""What an exit status says, whichever shell or launcher passed it on."""

from triage.classifiers.cause import Cause, Form

# The numbers of Linux, and macOS's SIGBUS: a log may come from another machine.
_SIGNALS = {
    **{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL"},
    **{10: "SIGBUS", 11: "SIGSEGV", 15: "SIGTERM", 24: "SIGXCPU"},
}
_DESCRIPTIONS = {
    "segmentation fault": "SIGSEGV",
    "segfault": "SIGSEGV",
    "exc_bad_access": "SIGSEGV",
    "0xc0000005": "SIGSEGV",
    "abort": "SIGABRT",
    "iot instruction": "SIGABRT",
    "floating point exception": "SIGFPE",
    "0xc0000094": "SIGFPE",
    "illegal instruction": "SIGILL",
    "bus error": "SIGBUS",
}
_TIMEOUT_COMMAND = 124


def cause_of_exit(status: int, line: str = "") -> Cause:
    """Python gives -n for signal n, a shell 128+n, and pip's launcher 256-n."""
    name = next((_SIGNALS[n] for n in (-status, status - 128, 256 - status) if n in _SIGNALS), "")
    unsigned = status % (1 << 32)
    if unsigned >> 28 in (0x8, 0xC):
        name = f"exception 0x{unsigned:08X}"
    if name:
        return Cause(Form.SIGNAL, line, name)
    if status == _TIMEOUT_COMMAND:
        return Cause(Form.EXIT, line or f"exit status {status}", "timed out")
    said = f"exit status {status} and no error message"
    return Cause(Form.EXIT, line or said, said)


def signal_name(text: str) -> str:
    """One name for a signal, however the platform describes it."""
    return next((name for words, name in _DESCRIPTIONS.items() if words in text.lower()), text)
