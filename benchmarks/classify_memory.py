"""Peak memory of `triage classify` on a big log, and its time against a tenth of that log.

python benchmarks/classify_memory.py --megabytes 2048
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
MEGABYTE = 1 << 20


def classify(filler: bytes, megabytes: int) -> tuple[float, float]:
    """Processor seconds and peak megabytes. The log is piped in, so it needs no disk."""
    block = (filler * (MEGABYTE // len(filler) + 1))[:MEGABYTE]
    command = [sys.executable, "-m", "triage", "classify", "--json", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for _ in range(megabytes):
            process.stdin.write(block)
        process.stdin.write(b" model.mlir:3:4: error: 'func.func' op failed to distribute")
        process.stdin.close()
        answer = json.load(process.stdout)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    assert answer["logs"][0]["failure"]["kind"] == "distribution", answer
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak / MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2048)
    size = parser.parse_args().megabytes
    tenth = max(size // 10, 1)
    lines = [
        line
        for path in sorted(SAMPLES.glob("*.mlir"))
        for line in path.read_bytes().splitlines()
        if not line.lstrip().startswith(b"//")
    ]
    print(f"| Log | Peak memory | {size} MB | {tenth} MB | Ratio |\n|---|---|---|---|---|")
    for name, separator in (("Many lines", b"\n"), ("One line", b" ")):
        filler = separator.join(lines)
        (small, _), (big, peak) = classify(filler, tenth), classify(filler, size)
        print(f"| {name} | {peak:.0f} MB | {big:.1f} s | {small:.1f} s | {big / small:.1f} |")


if __name__ == "__main__":
    main()
