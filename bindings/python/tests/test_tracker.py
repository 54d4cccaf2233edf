import math
import os
import pickle
import subprocess

import numpy as np
import pytest

import motes

POSE = ["x", "y", "heading"]


def printed(*command):
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return dict(line.split() for line in lines)


def test_rows_in_order_of_arrival_end_as_replay_does_across_a_pickle(scenarios, arrivals, replayed):
    tracker = motes.Tracker(scenarios / "rover.toml")
    for index, row in enumerate(arrivals):
        tracker.push(*row)
        if index == 777:
            tracker.estimate_at(tracker.time() + 10**9)
            tracker = pickle.loads(pickle.dumps(tracker))
    estimate, (states, weights) = tracker.estimate(), tracker.particles()
    assert [estimate[name] for name in POSE] == [replayed[name][-1] for name in POSE]
    assert estimate.sd("x") == replayed["x_sd"][-1]
    # Since the last reading the particles have drawn their noise, whose mean the estimate takes.
    error = estimate.sd("x") * (weights @ weights) ** 0.5
    assert weights @ states[:, 0] == pytest.approx(estimate["x"], abs=error)
    assert tracker.health()["verdict"] == "ok"


@pytest.mark.skipif("MOTES_CPP_ROVER" not in os.environ, reason="the C++ example is not built")
def test_the_cpp_example_ends_as_replay_does(scenarios, replayed, tmp_path):
    arguments = scenarios / "rover.toml", scenarios / "rover", tmp_path / "checkpoint"
    pose = printed(os.environ["MOTES_CPP_ROVER"], *arguments)
    assert [float(pose[name]) for name in POSE] == [replayed[name][-1] for name in POSE]


def test_a_bad_push_raises_and_changes_nothing(scenarios):
    tracker = motes.Tracker(scenarios / "rover.toml")
    assert tracker.push("gps", 5 * 10**9, [48.137, 11.575]) == "located"
    before = tracker.checkpoint()
    for row, words in [(("gsp", 0, [1, 2]), "`gps`"), (("motion", 0, [1]), "columns")]:
        with pytest.raises(ValueError, match=words):
            tracker.push(*row)
    with pytest.raises(motes.CheckpointError, match="damaged"):
        tracker.restore(before[:-1])
    assert tracker.checkpoint() == before
    assert tracker.push("motion", 0, [1, 0]) == "late"


def test_each_input_of_the_motion_can_come_at_its_own_rate():
    still = {"forward": 0, "slip": 0, "turn": 0}
    motion = {"model": "unicycle", "noise": still, "inputs": {"turn_rate": {"file": "imu.csv"}}}
    initial = dict.fromkeys(POSE, 0)
    tracker = motes.Tracker(motes.Scenario.from_dict({"initial": initial, "motion": motion}))
    for tick in range(201):
        if tick % 10 == 0:
            tracker.push("motion", tick * 10**7, [1.5])
        tracker.push("motion.turn_rate", tick * 10**7, [0.5])
    arc = [3 * math.sin(1), 3 - 3 * math.cos(1), 1]
    assert tracker.estimate().mean.tolist() == pytest.approx(arc)


def test_a_forecast_is_that_of_a_replay(scenarios):
    scenario = motes.Scenario.open(scenarios / "recorded/flu.toml")
    log = {"day": [1, 2, 3], "in_bed": [3, 8, 26]}
    replayed = motes.replay(scenario, {"flu.csv": log}, forecast=2)["forecast"]
    tracker = motes.Tracker(scenario)
    for day, count in zip(*log.values(), strict=True):
        tracker.push("ward", day * 10**9, [count])
    forecast = tracker.forecast([4 * 10**9, 5 * 10**9])
    assert {name: list(own) for name, own in forecast.items()} == {
        name: list(own) for name, own in replayed.items()
    }
    assert forecast["in_bed_q5"][1] < forecast["in_bed"][1] < forecast["in_bed_q95"][1]


def test_a_tracker_maps_landmarks_across_a_pickle(scenarios):
    tracker = motes.Tracker(scenarios / "recorded/mrclam-slam.toml")
    tracker.push("camera", 0, [0, 2], "door")
    door = pickle.loads(pickle.dumps(tracker)).landmarks()["door"]
    assert (door["x"], door.sd("x"), door.sd("y")) == pytest.approx((2, 0.1, 0.06))


def test_a_tracker_levels_an_imu_and_says_that_its_heading_is_unknown(scenarios):
    tracker = motes.Tracker(scenarios / "recorded/attitude.toml")
    for row in range(100):
        tracker.push("motion", row * 10_000_000, [0, 9.8 * np.sin(0.5), 9.8 * np.cos(0.5), 0, 0, 0])
    attitude = tracker.attitude()
    assert attitude.angles[:2] == pytest.approx([0.5, 0], abs=1e-3)
    assert attitude.sds[2] > 1.5
    assert np.linalg.norm(attitude.quaternion) == pytest.approx(1)


def test_a_laser_map_is_drawn_and_saved(scenarios, tmp_path):
    stored = scenarios.parent / "tests/compatibility"
    tracker = motes.Tracker(stored / "scenario-1-laser.toml")
    angles = np.radians(4 * np.arange(90))
    tracker.push("motion", 0, [0.0, 0.0])
    tracker.push("laser", 0, 2 / np.maximum(abs(np.cos(angles)), abs(np.sin(angles))))
    drawn = tracker.map()
    walls = (np.argwhere(drawn.cells == 100)[:, ::-1] + 0.5) * drawn.resolution + drawn.origin[:2]
    assert len(walls) > 40 and abs(walls).max(axis=1) == pytest.approx(2, abs=0.08)
    tracker.save_map(tmp_path)
    assert (tmp_path / "map.pgm").read_bytes().startswith(b"P5")
    assert motes.Tracker(scenarios / "rover.toml").map() is None
