"""Print simulated hills as an ESRI ASCII grid: `python3 make_ground.py > ground.asc`."""

import math
import random

COLUMNS, ROWS, CELL = 130, 50, 120


def main() -> None:
    generator = random.Random(1)
    # Longer waves are higher, as in real hills.
    lengths = [500 * 16 ** generator.random() for _ in range(60)]
    waves = [(n, generator.uniform(0, math.tau), generator.uniform(0, math.tau)) for n in lengths]

    def height(x: float, y: float) -> float:
        return 600 + sum(
            0.35 * n**0.7 * math.sin(math.tau * (x * math.cos(way) + y * math.sin(way)) / n + phase)
            for n, way, phase in waves
        )

    print(f"ncols {COLUMNS}\nnrows {ROWS}\nxllcorner 730000\nyllcorner 4035400\ncellsize {CELL}")
    for row in range(ROWS):
        print(*(round(height(column * CELL, -row * CELL)) for column in range(COLUMNS)))


if __name__ == "__main__":
    main()
