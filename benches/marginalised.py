"""Time marginalised particles beside a hand-written numba filter: `marginalised.py`.

Both follow the range-bearing workload, with sampled positions and a Kalman filter for the velocity.
It needs numba.
"""

import json
import math
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
from measure import MOTES, ROOT, build, in_turns, print_table, usage

PARTICLES = 100_000
INTENSITY = 0.1


def log_likelihood(readings: Any, generator: Any) -> float:
    places = generator.standard_normal((PARTICLES, 2))
    speeds, variance = np.ones((PARTICLES, 2)), 1.0
    logs, total = np.full(PARTICLES, -math.log(PARTICLES)), 0.0
    for step in range(len(readings)):
        spread = math.sqrt(variance + INTENSITY / 3)
        gain = (variance + INTENSITY / 2) / spread
        for own in range(PARTICLES):
            for axis in range(2 if step else 0):
                draw = generator.standard_normal()
                places[own, axis] += speeds[own, axis] + spread * draw
                speeds[own, axis] += gain * draw
            east, north = places[own, 0] + 50, places[own, 1] - 20
            turn = readings[step, 1] - math.atan2(north, east)
            turn = (turn - math.tau * round(turn / math.tau)) / 0.02
            miss = readings[step, 0] - math.sqrt(east * east + north * north)
            logs[own] -= 0.5 * (miss * miss + turn * turn) + math.log(math.tau * 0.02)
        variance += INTENSITY - gain * gain if step else 0.0
        weights = np.exp(logs - logs.max())
        evidence = logs.max() + math.log(weights.sum())
        total, logs, weights = total + evidence, logs - evidence, weights / weights.sum()
        if (weights * weights).sum() > 2 / PARTICLES:
            chosen, parent, reached = np.empty(PARTICLES, np.int64), 0, weights[0]
            offset = generator.random()
            for child in range(PARTICLES):
                while reached * PARTICLES < child + offset and parent < PARTICLES - 1:
                    parent += 1
                    reached += weights[parent]
                chosen[child] = parent
            places, speeds = places[chosen], speeds[chosen]
            logs[:] = -math.log(PARTICLES)
    return total


def main() -> None:
    build()
    readings = np.loadtxt(ROOT / "benches/data/rb.csv", delimiter=",", skiprows=1)[:, 1:].copy()
    compiled, found = numba.njit(log_likelihood, fastmath=True), {}

    def by_hand() -> float:
        start = time.process_time()
        found["numba"] = compiled(readings, np.random.Generator(np.random.SFC64(1)))
        return time.process_time() - start

    def ours(out: Path) -> float:
        flags = ["--set", "filter.marginalise=true", "--particles", PARTICLES, "--threads", 1]
        scenario = ROOT / "benches/scenarios/rb.toml"
        used = usage(MOTES, "replay", scenario, *flags, "--no-report", "--out", out)
        found["motes"] = json.loads((out / "summary.json").read_text())["log_likelihood"]
        return used.cpu_seconds

    by_hand()
    with tempfile.TemporaryDirectory() as out:
        seconds = in_turns(5, [partial(ours, Path(out)), by_hand])
    rows = [
        [name, f"{1e9 * own / PARTICLES / len(readings):.1f}", f"{found[name]:.2f}"]
        for name, own in zip(("motes", "numba"), seconds, strict=True)
    ]
    print_table(["Filter", "ns a particle and step", "Log-likelihood"], rows)


if __name__ == "__main__":
    main()
