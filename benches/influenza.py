"""Time the influenza scenario beside the same filter written by hand for numba: `influenza.py`.

Each is timed with many particles and with few, and the difference leaves out starting up.
"""

import json
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
from measure import MOTES, ROOT, build, in_turns, print_table, usage

SIZES = (2_000, 102_000)
STEP, STEPS_A_DAY = 0.125, 8
POPULATION, BETA, MU_I, MU_B, SIGMA, RHO, SIZE = 763, 3.0, 1.0, 0.5, 0.3, 0.95, 20.0


def log_likelihood(counts: Any, particles: int, generator: Any) -> float:
    states = np.zeros((particles, 3), np.int64)
    states[:, 0], states[:, 1] = POPULATION - 1, 1
    weights, total = np.empty(particles), 0.0
    to_bed, to_rise = 1 - math.exp(-MU_I * STEP), 1 - math.exp(-MU_B * STEP)
    for count in counts:
        ways = math.lgamma(count + SIZE) - math.lgamma(SIZE) - math.lgamma(count + 1)
        for particle in range(particles):
            s, i, b = states[particle]
            for _ in range(STEPS_A_DAY):
                exposure = generator.gamma(STEP / SIGMA**2, SIGMA**2)
                infected = generator.binomial(s, 1 - math.exp(-BETA * exposure * i / POPULATION))
                bedded, risen = generator.binomial(i, to_bed), generator.binomial(b, to_rise)
                s, i, b = s - infected, i + infected - bedded, b + bedded - risen
            states[particle, 0], states[particle, 1], states[particle, 2] = s, i, b
            share = SIZE / (SIZE + RHO * b + 0.1)
            weights[particle] = math.exp(ways + SIZE * math.log(share) + count * math.log1p(-share))
        reached = np.cumsum(weights)
        total += math.log(reached[-1] / particles)
        parents, parent, offset = states.copy(), 0, generator.random()
        for child in range(particles):
            while reached[parent] < (child + offset) / particles * reached[-1]:
                parent += 1
            states[child] = parents[parent]
    return total


def main(out: Path) -> None:
    counts = np.loadtxt(ROOT / "scenarios/recorded/flu.csv", delimiter=",", skiprows=1)[:, 1].copy()
    compiled, found = numba.njit(fastmath=True)(log_likelihood), {}
    compiled(counts, 10, np.random.default_rng(0))

    def by_hand(particles: int) -> float:
        start = time.process_time()
        found["numba"] = compiled(counts, particles, np.random.default_rng(0))
        return time.process_time() - start

    def replayed(particles: int) -> float:
        flags = ["--particles", particles, "--threads", 1, "--no-report", "--out", out]
        run = usage(MOTES, "replay", "scenarios/recorded/flu.toml", *flags)
        found["motes"] = json.loads((out / "summary.json").read_text())["log_likelihood"]
        return run.cpu_seconds

    def each_step(timer: Callable[[int], float]) -> Callable[[], float]:
        steps = (SIZES[1] - SIZES[0]) * len(counts) * STEPS_A_DAY
        return lambda: 1e9 * (-timer(SIZES[0]) + timer(SIZES[1])) / steps

    times = dict(
        zip(["motes", "numba"], in_turns(5, [each_step(replayed), each_step(by_hand)]), strict=True)
    )
    rows = [
        [name, f"{own:.0f}", f"{own / times['motes']:.2f}", f"{found[name]:.2f}"]
        for name, own in times.items()
    ]
    print_table(["Filter", "ns a particle and step", "Times as long", "Log-likelihood"], rows)


if __name__ == "__main__":
    build()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
