"""Many targets beside Stone Soup's global nearest neighbour tracker, on simulated crossings.

Both are scored by motmetrics, SciPy and Stone Soup, which also checks the scores of `replay`.
It needs `pip install stonesoup motmetrics`.
"""

import csv
import importlib
import json
import statistics
import tempfile
import time
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from measure import MOTES, build, call, print_table, usage

Frames = dict[int, dict[int, list[float]]]
SCENARIO, START, CUTOFF = "scenarios/crossing.toml", datetime(2000, 1, 1), 20.0


def soup(name: str) -> Any:
    module, item = name.rsplit(".", 1)
    return getattr(importlib.import_module(f"stonesoup.{module}"), item)


def read(path: Path) -> Frames:
    frames: Frames = defaultdict(dict)
    with path.open() as file:
        for line, row in enumerate(csv.DictReader(file)):
            place = [float(row["x"]), float(row["y"])]
            frames[round(float(row["time"]))][int(row.get("track", line))] = place
    return frames


def nearest_neighbours(scans: Frames) -> Frames:
    axis = soup("models.transition.linear.ConstantVelocity")(0.3**2)
    motion = soup("models.transition.linear.CombinedLinearGaussianTransitionModel")([axis, axis])
    sensor = soup("models.measurement.linear.LinearGaussian")(4, (0, 2), 16 * np.eye(2))
    updater = soup("updater.kalman.KalmanUpdater")(sensor)
    predictor = soup("predictor.kalman.KalmanPredictor")(motion)
    hypothesiser = soup("hypothesiser.distance.DistanceHypothesiser")(
        predictor, updater, soup("measures.Mahalanobis")(), missed_distance=3.5
    )
    associator = soup("dataassociator.neighbour.GNNWith2DAssignment")(hypothesiser)
    deleter = soup("deleter.time.UpdateTimeStepsDeleter")
    prior = soup("types.state.GaussianState")(np.zeros((4, 1)), np.diag([0, 4.5**2] * 2))
    initiator = soup("initiator.simple.MultiMeasurementInitiator")(
        prior, deleter(2), associator, updater, measurement_model=sensor, min_points=4
    )
    detection = soup("types.detection.Detection")
    stamped = [(START + timedelta(seconds=second), scan) for second, scan in sorted(scans.items())]
    detector = [
        (stamp, {detection(own, stamp, measurement_model=sensor) for own in scan.values()})
        for stamp, scan in stamped
    ]
    tracker = soup("tracker.simple.MultiTargetTracker")(
        initiator, deleter(3), detector, associator, updater
    )
    ids: dict[str, int] = {}
    return {
        (stamp - START).seconds: {
            ids.setdefault(own.id, len(ids)): list(own.state_vector[[0, 2], 0]) for own in tracks
        }
        for stamp, tracks in tracker
    }


def score(truth: Frames, tracks: Frames, seconds: list[int]) -> list[float]:
    """GOSPA, OSPA, MOTA, IDF1 and the switches."""
    motmetrics = importlib.import_module("motmetrics")
    counter, squares = motmetrics.MOTAccumulator(auto_id=True), []
    gospa = soup("metricgenerator.ospametric.GOSPAMetric")(p=2, c=CUTOFF)
    assign = importlib.import_module("scipy.optimize").linear_sum_assignment
    for second in seconds:
        real, seen = truth.get(second, {}), tracks.get(second, {})
        apart = motmetrics.distances.norm2squared_matrix(
            list(real.values()), list(seen.values()), CUTOFF**2
        )
        counter.update(list(real), list(seen), np.sqrt(apart))
        states = [[soup("types.state.State")(p, START) for p in f.values()] for f in (seen, real)]
        if seen and real:
            whole = gospa.compute_gospa_metric(*states)[0].value["distance"]
            # Stone Soup's OSPA pairs by distances and not by their squares, which is not the best.
            cost = np.nan_to_num(apart, nan=CUTOFF**2)
            total = cost[assign(cost)].sum() + CUTOFF**2 * abs(len(seen) - len(real))
            squares.append([whole**2, total / max(len(seen), len(real))])
        else:
            squares.append([CUTOFF**2 / 2 * len(seen or real), CUTOFF**2 * bool(seen or real)])
    table = motmetrics.metrics.create().compute(counter, metrics=["mota", "idf1", "num_switches"])
    return [*np.sqrt(np.mean(squares, axis=0)), *table.iloc[0]]


def main() -> None:
    build()
    names = ["gospa", "ospa", "mota", "idf1", "switches"]
    figures: dict[str, list[list[float]]] = defaultdict(list)
    for seed in range(1, 4):
        with tempfile.TemporaryDirectory() as name:
            logs, out = Path(name), Path(name) / "out"
            call(MOTES, "simulate", SCENARIO, "--out", logs, "--seed", seed)
            truth, scans = read(logs / "truth.csv"), read(logs / "detections.csv")
            flags = ["--data", logs, "--out", out, "--no-report", "--threads", 1]
            spent = usage(MOTES, "replay", SCENARIO, *flags).cpu_seconds
            scores = score(truth, read(out / "tracks.csv"), sorted(scans))
            stated = json.loads((out / "summary.json").read_text())["scores"]
            np.testing.assert_allclose([stated[name] for name in names], scores, rtol=1e-6)
            figures["motes"].append([*scores, spent])
            start = time.process_time()
            tracks = nearest_neighbours(scans)
            spent = time.process_time() - start
            figures["Stone Soup"].append([*score(truth, tracks, sorted(scans)), spent])
    rows = [
        [name, *(f"{statistics.fmean(column):.3g}" for column in zip(*runs, strict=True))]
        for name, runs in figures.items()
    ]
    print_table(["Tracker", *names, "CPU seconds"], rows)


if __name__ == "__main__":
    main()
