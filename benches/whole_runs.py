"""Time whole commands: `whole_runs.py recorded DATA_DIR`, `whole_runs.py rows` or `... python`.

`recorded` needs the logs that scenarios/recorded credits, and `python` needs the package installed.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from measure import MOTES, ROOT, build, in_turns, print_table, usage

RECORDED = [
    ("plaza", "plaza2", []),
    ("plaza", "plaza2", ["--smooth"]),
    ("plaza", "plaza2", ["--set", "filter.method=unscented"]),
    ("plaza-unknown-start", "plaza2", []),
    ("mrclam", "mrclam-6-1", []),
    ("mrclam", "mrclam-6-1", ["--particles", "10000", "--smooth"]),
    ("uwb", "uwb", []),
    ("car", "car", []),
    ("ais", "ais", []),
    ("intel", "intel", []),
    ("intel-unknown-start", "intel", []),
]
WALK = """version = 1
initial = { x = 0, y = 0 }
motion = { model = "random_walk", noise = 1 }
sensors.camera = { model = "position", file = "log.csv", noise = 1 }
filter.method = "unscented"
"""


def recorded(out: Path) -> None:
    rows = []
    for name, data, flags in RECORDED:
        scenario, folder = f"scenarios/recorded/{name}.toml", Path(sys.argv[2]).resolve() / data
        run = usage(MOTES, "replay", scenario, "--data", folder, "--out", out, *flags)
        summary = json.loads((out / "summary.json").read_text())
        errors = [summary[key]["position"] for key in ("rmse", "smoothed_rmse") if summary[key]]
        cells = [f"{summary['rows']:,}", f"{run.cpu_seconds:.2f}", f"{run.bytes / 1e6:.0f}"]
        rows.append([" ".join([name, *flags]), *cells, ", ".join(f"{e:.3f}" for e in errors)])
    print_table(["Replay, with its report", "Rows", "CPU s", "MB", "RMSE, m"], rows)


def rows(out: Path) -> None:
    (out / "walk.toml").write_text(WALK)
    table = []
    for count in (10**6, 10**7):
        with (out / "log.csv").open("w") as log:
            log.write("time,x,y\n")
            log.writelines(f"{row / 100:.2f},{row % 7 / 3:.4f},{row % 5}\n" for row in range(count))
        run = usage(MOTES, "replay", out / "walk.toml", "--out", out / "out")
        report = (out / "out/report.html").stat().st_size
        memory = [f"{run.bytes / 1e6:.0f}", f"{run.bytes / (24 * count):.1f}"]
        table.append([f"{count:,}", f"{run.cpu_seconds:.1f}", *memory, f"{report / 1e6:.1f}"])
    print_table(["Rows", "CPU s", "MB", "Times the numbers read", "Report, MB"], table)


def python(out: Path) -> None:
    import motes

    def from_python() -> float:
        start = time.perf_counter()
        scenario = motes.Scenario.open(ROOT / "scenarios/rover.toml")
        motes.replay(scenario.set("filter.particles", 20_000), out=out, report=False)
        return time.perf_counter() - start

    command = [MOTES, "replay", "scenarios/rover.toml", "--particles", 20_000, "--no-report"]
    inside, outside = in_turns(7, [from_python, lambda: usage(*command, "--out", out).seconds])
    print(f"Python {inside:.3f} s, command line {outside:.3f} s, ratio {inside / outside:.2f}")


if __name__ == "__main__":
    build()
    with tempfile.TemporaryDirectory() as scratch:
        {"recorded": recorded, "rows": rows, "python": python}[sys.argv[1]](Path(scratch))
