import io
import pickle

import numpy as np
import pandas as pd
import pytest

import motes


def test_pushed_scans_give_the_tracks_of_a_replay(scenarios):
    scenario = motes.Scenario.open(scenarios / "crossing.toml")
    log = motes.simulate(scenario).contents["detections.csv"]
    replayed = pd.DataFrame(motes.replay(scenario.supply("detections.csv", log))["tracks"])

    tracker, rows = motes.TargetTracker(scenario), []
    detections = pd.read_csv(io.BytesIO(log), float_precision="round_trip")
    for time, scan in detections.groupby("time"):
        assert tracker.push("radar", round(time * 10**9), scan[tracker.columns("radar")])
        rows += [(own.id, own.existence, own.estimate["x"]) for own in tracker.targets()]
        if time == 50:
            tracker = pickle.loads(pickle.dumps(tracker))
    assert len(rows) > 100
    assert np.array_equal(rows, replayed[["track", "existence", "x"]])


def test_each_tracker_refuses_the_scenario_of_the_other(scenarios):
    with pytest.raises(motes.FileError, match="targets"):
        motes.Tracker(scenarios / "crossing.toml")
    with pytest.raises(motes.FileError, match="targets"):
        motes.TargetTracker(scenarios / "nile.toml")


def test_a_scan_on_its_side_is_refused(scenarios):
    tracker = motes.TargetTracker(scenarios / "crossing.toml")
    with pytest.raises(ValueError, match="each row needs"):
        tracker.push("radar", 0, np.zeros((2, 3)))
