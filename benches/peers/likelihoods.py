"""Log-likelihoods from `particles`: `likelihoods.py WORKLOAD N SEEDS smc|sqmc DATA_DIR`.

It prints those and the CPU seconds of one run as JSON. Imports and compilation are not counted.
"""

import json
import sys
import time
from typing import Any

from peers import Array, model, np


def main() -> None:
    import particles
    from scipy.special import ndtri

    workload, count, seeds, method, folder = sys.argv[1:]
    ys = np.loadtxt(f"{folder}/{workload}.csv", delimiter=",", skiprows=1)[:, 1:].copy()
    size, prior, move, log_density = model(workload, np)
    generator = np.random.Generator(np.random.SFC64(0))
    np.random.seed(0)

    def rows(columns: Any) -> Any:
        return np.array(columns).T if size > 1 else columns[0]

    def columns(states: Array) -> Any:
        return states.reshape(len(states), size).T

    class Model(particles.FeynmanKac):  # type: ignore[misc]
        du = size

        def M0(self, n: int) -> Any:
            return rows(prior(generator.standard_normal((size, n))))

        def M(self, t: int, xp: Array) -> Any:
            return rows(move(columns(xp), generator.standard_normal((size, len(xp)))))

        def Gamma0(self, u: Array) -> Any:
            return rows(prior(columns(ndtri(u))))

        def Gamma(self, t: int, xp: Array, u: Array) -> Any:
            return rows(move(columns(xp), columns(ndtri(u))))

        def logG(self, t: int, xp: Array, x: Array) -> Any:
            return log_density(columns(x), ys[t])

    def run(n: int) -> float:
        smc = particles.SMC(fk=Model(len(ys)), N=n, qmc=method == "sqmc", collect="off")
        smc.run()
        return float(smc.logLt)

    run(64)
    start = time.process_time()
    values = [run(int(count)) for _ in range(int(seeds))]
    print(json.dumps([values, (time.process_time() - start) / len(values)]))


if __name__ == "__main__":
    main()
