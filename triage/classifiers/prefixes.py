"""Removes what CI systems, containers and test runners put before each line."""

import re

_TIME = r"\d\d:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?"
_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[/.]\d\d?[/.]\d{2,4})[T _]"
_WRITTEN_DATE = r"(?:[A-Z][a-z]{2},? +){1,2}\d\d?(?:,? \d{4})? "
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL)"
_NAME = r"[\w@][\w.@/-]{0,100}"

_FIELDS = (
    # A time stamp, perhaps after the job and the step, or before the number of the stream:
    #   2024-05-01T12:30:45.123Z
    rf"(?:[^\t]{{1,100}}\t){{0,2}}\ufeff?(?:{_DATE}|{_WRITTEN_DATE})?{_TIME}"
    r"(?: \d\d[OE]\+?| (?:stdout|stderr) [FP]\b|:| -(?= )|)",
    r"\d{1,10}\.\d{2,9}s?:?(?= )",  # seconds
    r"[IWEF]\d{4} [\d:.]+ +\d+ [\w.]+:\d+\]",  # I0501 12:30:45.123 812 run.py:40]
    # Tags in brackets: a step, a level, a time, a pod, a rank or a process, as in `[rank0]:`
    r"(?:##)?\[[^\[\]\"]{1,160}\](?:<std(?:out|err)>)?:?(?= |\[|$)|##\[\w+\]",
    r"\[\d+,\d+\](?=<std)",
    r"\([\w .,-]{0,60}pid=\d+[^()]{0,60}\)|<std(?:out|err)>:",
    # A name, and a bar or another mark that sets it off, as in `builder_1  |`
    rf"{_NAME} *[|│>](?= |$)|# \||[>|│](?= |$)",
    rf"(?:{_NAME} )?{_NAME}\[\d+\]:(?= (?!\*\*\*))",  # a host, a service and its process
    r"(?i:std(?:out|err)|remote):(?= )",
    r"#\d+ \d+\.\d+(?= )|\d{1,5}(?::(?= )|>)",  # the number of a step, a test or a project
    rf"{_LEVEL}:[\w.]+:|(?:{_NAME} - )?{_LEVEL}(?: -)?(?= )|E(?= |$)",
)
_PREFIX = rf"^[\s\ufeff]*(?:(?:{'|'.join(_FIELDS)})[\s\ufeff]*){{0,8}}"


def prefix_of(line: str) -> str:
    """What `clean` takes from the start of a line, without the indentation after it."""
    found = re.match(_PREFIX, line)
    return found[0].rstrip() if found else ""


def clean(line: str) -> str:
    """The line as the compiler printed it, without its indentation."""
    return re.sub(_PREFIX, "", line, count=1).rstrip()
