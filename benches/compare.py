"""Time motes beside its peers, in alternating runs: `python3 benches/compare.py [TABLE...]`.

The tables are peers, sizes, threads, error and avx2; by default all. It builds and installs what it
needs under target/compare.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import measure
from measure import MOTES, ROOT, call, in_turns, print_table, usage

WORK = ROOT / "target/compare"
DATA = ROOT / "benches/data"
STEPS = {"sv": 200, "cv": 100, "rb": 100}
Program = Sequence[object]


def build(folder: Path = ROOT / "target", flags: str = "") -> Program:
    features = ["--no-default-features", "--features", "threads"] if flags else []
    command = ["cargo", "build", "--release", "--example", "throughput", *features]
    call(*command, "--target-dir", folder, environment={"RUSTFLAGS": flags} if flags else {})
    return [folder / "release/examples/throughput"]


def scalar() -> Program:
    manifest = ROOT / "benches/peers/scalar/Cargo.toml"
    call("cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", WORK)
    return [WORK / "release/scalar"]


def cost(program: Program, workload: str, particles: int, *more: object) -> float:
    line = json.loads(call(*program, workload, particles, DATA, *more))
    return float(line["ns_per_particle_step"])


def side_by_side(programs: dict[str, Program], particles: int, rounds: int) -> None:
    """The first program is the one that the others are compared with."""

    # Stone Soup has no volatility model.
    cells = [(n, w) for w in STEPS for n in programs if (n, w) != ("Stone Soup", "sv")]
    timers = [partial(cost, programs[name], workload, particles) for name, workload in cells]
    costs = dict(zip(cells, in_turns(rounds, timers), strict=True))
    first, rows = next(iter(programs)), []
    for name in programs:
        ratios = [costs[name, w] / costs[first, w] for w in STEPS if (name, w) in costs]
        each = [f"{costs[name, w]:.1f}" if (name, w) in costs else "" for w in STEPS]
        rows.append([name, *each, f"{statistics.geometric_mean(ratios):.1f}"])
    print_table([f"ns, N = {particles:,}", *STEPS, f"Times {first}"], rows)


def peers_python() -> Path:
    python = Path(os.environ.get("PEERS_PYTHON", WORK / "venv/bin/python"))
    if not python.exists():
        call(sys.executable, "-m", "venv", WORK / "venv")
        call(python, "-m", "pip", "install", "-r", ROOT / "benches/peers/requirements.txt")
    return python


def peers() -> None:
    script = [peers_python(), ROOT / "benches/peers/peers.py"]
    names = {"numba": "numba", "particles": "particles", "Stone Soup": "stonesoup"}
    others = {name: [*script, argument] for name, argument in names.items()}
    side_by_side({"motes": build(), "Scalar Rust": scalar(), **others}, 10_000, 5)


def sizes() -> None:
    ours, theirs, rows = build(), scalar(), []
    for particles in [10**power for power in range(2, 8)]:
        # The largest clouds take minutes in the scalar loop.
        programs, rounds = ([ours, theirs], 3) if particles <= 10**6 else ([ours], 1)
        costs = in_turns(rounds, [partial(cost, program, "cv", particles) for program in programs])
        ratio = f"{costs[1] / costs[0]:.1f}" if costs[1:] else ""
        peak = usage(*ours, "cv", particles, DATA).bytes if particles == 10**6 else None
        memory = f"{peak / particles:.0f}" if peak else ""
        rows.append([f"{particles:,}", f"{costs[0]:.1f}", ratio, memory])
    print_table(["Particles", "ns, cv", "Times faster than scalar", "Bytes a particle"], rows)


def threads() -> None:
    ours, rows = build(), []

    def gains(particles: int) -> list[str]:
        def two_processes() -> float:
            command = [str(word) for word in (*ours, "cv", particles, DATA, 1)]
            running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
            lines = [json.loads(process.communicate()[0]) for process in running]
            return 1 / sum(1 / float(line["ns_per_particle_step"]) for line in lines)

        timers = [lambda: cost(ours, "cv", particles, 1), lambda: cost(ours, "cv", particles, 2)]
        one, two, apart = in_turns(7, [*timers, two_processes])
        return [f"{one / two:.2f}", f"{one / apart:.2f}", f"{apart / two:.0%}"]

    for particles in [1000, 30_000, 100_000, 1_000_000]:
        rows.append([f"{particles:,}", *gains(particles)])
    print_table(["Particles", "Two threads", "Two processes", "Share of that"], rows)


def error() -> None:
    """The CPU time for a log-likelihood of one standard deviation, by each side's best method."""
    measure.build()
    seeds, out, rows = 24, WORK / "out", []

    def ours(workload: str, settings: list[str], particles: int) -> tuple[list[float], float]:
        values, seconds = [], []
        for seed in range(seeds):
            words = [MOTES, "replay", ROOT / f"benches/scenarios/{workload}.toml", "--out", out]
            words += ["--particles", str(particles), "--seed", str(seed), "--threads", "1"]
            sets = (word for setting in settings for word in ("--set", f"filter.{setting}"))
            seconds.append(usage(*words, *sets, "--no-report").cpu_seconds)
            values.append(json.loads((out / "summary.json").read_text())["log_likelihood"])
        return values, statistics.median(seconds)

    def theirs(workload: str, method: str, particles: int) -> tuple[list[float], float]:
        script = ROOT / "benches/peers/likelihoods.py"
        values, seconds = json.loads(
            call(peers_python(), script, workload, particles, seeds, method, DATA)
        )
        return values, seconds

    def best(methods: dict[str, Callable[[int], tuple[list[float], float]]], bar: float) -> str:
        found, least = "", float("inf")
        for name, run in methods.items():
            particles, seconds = 512, 0.0
            while seconds < least:
                values, seconds = run(particles)
                if statistics.stdev(values) <= bar and seconds < least:
                    found, least = f"{1000 * seconds:.0f} ms; {name}, {particles:,}", seconds
                particles *= 2
        return found

    for workload, bar in {"sv": 0.03, "cv": 0.5, "rb": 0.5}.items():
        options = {
            "plain": [],
            "quasi": ["quasi=true"],
            "guided": ["proposal=guided"],
            "marginalised": ["marginalise=true"],
        }
        own = best({name: partial(ours, workload, sets) for name, sets in options.items()}, bar)
        order = ["sqmc", "smc"] if workload == "sv" else ["smc", "sqmc"]
        other = best({name.upper(): partial(theirs, workload, name) for name in order}, bar)
        rows.append([workload, str(bar), own, other])
    print_table(["Model", "Error", "motes", "particles 0.4"], rows)


def avx2() -> None:
    narrow = build(WORK / "avx2", "--cfg disable_dispatch_avx512")
    side_by_side({"AVX2": narrow, "AVX-512": build(), "Scalar Rust": scalar()}, 10_000, 5)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (peers, sizes, threads, error, avx2)}
    for wanted in sys.argv[1:] or tables:
        tables[wanted]()
