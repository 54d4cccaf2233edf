"""Running programs and printing tables, for the benchmark scripts."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOTES = Path(os.environ.get("MOTES", ROOT / "target/release/motes"))


@dataclass
class Usage:
    output: str
    seconds: float
    cpu_seconds: float
    bytes: int


def usage(*command: object, environment: Mapping[str, str] | None = None) -> Usage:
    words, start = [str(word) for word in command], time.perf_counter()
    variables = {**os.environ, **(environment or {})}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=variables) as run:
        output = run.stdout.read() if run.stdout else ""
        _, status, used = os.wait4(run.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(words)}")
    seconds = time.perf_counter() - start
    return Usage(output, seconds, used.ru_utime + used.ru_stime, 1024 * used.ru_maxrss)


def call(*command: object, environment: Mapping[str, str] | None = None) -> str:
    return usage(*command, environment=environment).output


def build() -> None:
    if "MOTES" not in os.environ:
        call("cargo", "build", "--release")


def in_turns(rounds: int, timers: Sequence[Callable[[], float]]) -> list[float]:
    """Each timer's median figure, with the timers taking turns."""
    figures = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [headings, ["---"] * len(headings), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)
