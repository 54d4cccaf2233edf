"""The calls of a robot's day, and its faults."""

import math
import pickle

import numpy as np
import pytest

import motes

SECOND = 10**9
ROBOT = motes.Scenario.from_dict(
    {
        "frame": {"origin": [48, 11, 0]},
        "motion": {"model": "unicycle", "noise": {"forward": 0, "slip": 0, "turn": 0}},
        "sensors": {"fix": {"model": "position", "noise": "row.accuracy"}},
        "filter": {"method": "unscented", "max_gap": 100},
    }
)


@pytest.fixture
def placed():
    tracker = motes.Tracker(ROBOT)
    assert tracker.is_lost() and not tracker.is_located()
    tracker.push("motion", 0, [1, 0])
    tracker.reset({"x": 10, "y": 20, "heading": 0}, np.diag([9, 9, 0]))
    return tracker


def fix(tracker, second, x, accuracy=4):
    values = {"x": x, "y": 20, "accuracy": accuracy}
    return tracker.push("fix", second * SECOND, [values[name] for name in tracker.columns("fix")])


def test_each_call_gives_the_answer_worked_out_by_hand(placed):
    assert fix(placed, 2, 17) == "fused"
    assert [placed.residuals()[0][name] for name in ("miss", "sd")] == pytest.approx([5, 5])
    assert placed.counts()["fix"]["used"] == 1
    assert placed.estimate_at(SECOND)["x"] == pytest.approx(11)
    assert placed.modes()[0].estimate["x"] == pytest.approx(13.8)
    assert placed.odometry_frame(2 * SECOND, [2, 0, 0]) == pytest.approx((11.8, 20, 0))
    assert placed.to_local(*placed.to_geodetic(300, -400)) == pytest.approx((300, -400))
    placed.relocalise()
    assert fix(placed, 3, 500) == "located"


def test_a_held_speed_goes_stale(placed):
    placed.advance_to(60 * SECOND)
    assert placed.estimate()["x"] < 31
    assert placed.health()["verdict"] != "ok"


def test_a_real_pause_is_believed(placed):
    for second in (1000, 1001):
        with pytest.raises(ValueError, match="max_gap"):
            fix(placed, second, 30)
    fix(placed, 1002, 30)
    assert placed.time() == 1002 * SECOND


def test_a_bad_accuracy_is_blamed_on_its_reading(placed):
    with pytest.raises(ValueError, match="sensors.fix.*`accuracy` = 0"):
        fix(placed, 1, 11, 0)
    # This is how many drivers say that nothing was measured.
    assert fix(placed, 2, 11, -1) == "skipped"
    assert [own["kind"] for own in placed.health()["findings"]].count("invalid") == 1


def test_a_new_map_is_taken_while_running_and_pickled():
    laser = {"model": "laser", "rays": 1, "angle_min": 0, "angle_increment": 1, "range_max": 9}
    scenario = motes.Scenario.from_dict(
        {
            "initial": {"x": 0.5, "y": 0.5, "heading": 0},
            "motion": {"equations": "x = x"},
            "sensors": {"laser": laser},
            "filter": {"particles": 10, "window": 0},
        }
    )
    tracker = motes.Tracker(scenario.map("laser", [[0, 0, 100, 0]], 1))
    tracker.push("laser", 0, [2])
    tracker.reload(scenario.map("laser", [[0, 0, 0, 100]], 1))
    tracker = pickle.loads(pickle.dumps(tracker))
    tracker.push("laser", SECOND, [2])
    assert tracker.log_likelihood() == pytest.approx(math.log(0.05), abs=1e-4)
