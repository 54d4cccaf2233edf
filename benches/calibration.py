"""How often calibrating harms a sound log: `python3 benches/calibration.py [RUNS]`.

Each run simulates a trip, and replays it with `calibrate` on and off. A run is harmed if its error
grows by over 5%. It needs a release build, or $MOTES.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MOTES = os.environ.get("MOTES", str(Path(__file__).parents[1] / "target/release/motes"))
WHEELS = """
initial = { x = "normal(0, 0.5)", y = "normal(0, 0.5)", heading = "normal(0, 0.1)" }
[motion]
model = "unicycle"
file = "wheels.csv"
noise = { forward = 0.03, slip = 0.01, turn = 0.005 }
"""
FIXES = '[sensors.own]\nmodel = "position"\nfile = "own.csv"\nnoise = 1\n'
RADAR = """[sensors.own]
model = "range_bearing"
file = "own.csv"
station = { x = -40, y = 30 }
noise = { range = 0.5, bearing = 0.02 }
"""
FREE = """
initial = { x = "normal(0, 1)", y = "normal(0, 1)", vx = "normal(3, 1)", vy = "normal(0, 1)" }
motion = { model = "constant_velocity", noise = 0.3 }
"""
KINDS = {
    "wheels and fixes": WHEELS + FIXES,
    "wheels and a radar": WHEELS + RADAR,
    "fixes alone": FREE + FIXES,
    "a radar alone": FREE + RADAR,
}


def simulation(tables: str, draw: random.Random) -> str:
    """A wheeled robot parks from 40 s to 60 s, and later spins for a moment."""
    text = "[simulate]\nduration = 120\nrate = 10\nsensors.own.rate = 2\n"
    if "unicycle" not in tables:
        return text
    moving, spin = "(t < 40 or t > 60)", draw.uniform(70, 100)
    turn = f"0.15 * sin(t / 5) + {draw.uniform(-3, 3)} * (t > {spin} and t < {spin + 0.4})"
    text += f'controls.speed = "{moving} * (2 + sin(t / {draw.uniform(3, 9)}))"\n'
    return text + f'controls.turn_rate = "{moving} * ({turn})"\n'


def disorder(path: Path, is_paused: bool, draw: random.Random) -> None:
    """Leave out the pause, and in every other log shuffle three blocks of rows."""
    header, *rows = path.read_text().splitlines(keepends=True)
    rows = [row for row in rows if not (is_paused and 43 < float(row.split(",")[0]) < 57)]
    first, second = sorted(draw.sample(range(20, len(rows) - 20), 2))
    blocks = [rows[:first], rows[first:second], rows[second:]]
    if draw.random() < 0.5:
        draw.shuffle(blocks)
    path.write_text(header + "".join(row for block in blocks for row in block))


def run(tables: str, seed: int) -> list[dict[str, Any]]:
    """The summaries with calibration off and on."""
    draw = random.Random(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = f'version = 1\ntruth.file = "truth.csv"\n{tables}{simulation(tables, draw)}'
        (folder / "trip.toml").write_text(text)

        def motes(line: str) -> None:
            command = [MOTES, *line.split(), "--no-report", "--seed", str(seed)]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        motes("simulate trip.toml --out logs")
        is_paused = draw.random() < 0.5
        for log in sorted(folder.glob("logs/[ow]*.csv")):
            disorder(log, is_paused, draw)
        summaries = []
        for switch in ("false", "true"):
            motes(f"replay trip.toml --data logs --threads 1 --set calibrate={switch}")
            summaries.append(json.loads((folder / "out/summary.json").read_text()))
        return summaries


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    print("| Logs | Runs | Changed | Better | Worse |\n|---|---|---|---|---|")
    for kind, tables in KINDS.items():
        pairs = [run(tables, seed) for seed in range(runs)]
        ratios = [on["rmse"]["position"] / off["rmse"]["position"] for off, on in pairs]
        changed = sum(bool(on["calibration"]) for _, on in pairs)
        better, worse = sum(own < 1 / 1.05 for own in ratios), sum(own > 1.05 for own in ratios)
        print(f"| {kind} | {runs} | {changed} | {better} | {worse} |")


if __name__ == "__main__":
    main()
