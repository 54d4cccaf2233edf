import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

import motes

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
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
    assert weights @ states[:, 0] == pytest.approx(estimate["x"])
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
    with pytest.raises(motes.FileError, match="damaged"):
        tracker.restore(before[:-1])
    assert tracker.checkpoint() == before
    assert tracker.push("motion", 0, [1, 0]) == "late"


def write_bag(path, rows):
    store = get_typestore(Stores.LATEST)

    def make(name, *fields):
        return store.types[name.replace("/", "/msg/")](*fields)

    def odometry(header, speed, turn_rate):
        point = make("geometry_msgs/Point", 0, 0, 0)
        pose = make("geometry_msgs/Pose", point, make("geometry_msgs/Quaternion", 0, 0, 0, 1))
        linear, angular = (
            make("geometry_msgs/Vector3", *v) for v in [(speed, 0, 0), (0, 0, turn_rate)]
        )
        twist = make("geometry_msgs/Twist", linear, angular)
        pose = make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
        return make("nav_msgs/Odometry", header, "base_link", pose, twist)

    def fix(header, latitude, longitude):
        status = make("sensor_msgs/NavSatStatus", 0, 1)
        return make("sensor_msgs/NavSatFix", header, status, latitude, longitude, 0, np.zeros(9), 0)

    with Writer(path, version=Writer.VERSION_LATEST) as bag:
        topics = {}
        for source, time, values, _ in rows:
            header = make(
                "std_msgs/Header", make("builtin_interfaces/Time", *divmod(time, 10**9)), ""
            )
            message = {"motion": odometry, "gps": fix}[source](header, *values)
            kind = message.__msgtype__
            if source not in topics:
                topics[source] = bag.add_connection(f"/{source}", kind, typestore=store)
            # Fixes reach the recorder late.
            received = time + 250_000_000 * (source == "gps")
            bag.write(topics[source], received, store.serialize_cdr(message, kind))


def test_the_bag_example_ends_as_direct_pushes_do(scenarios, arrivals, tmp_path):
    rows = [row for row in arrivals if row[0] != "beacons"]
    write_bag(tmp_path / "bag", rows)
    pose = printed(
        sys.executable, EXAMPLES / "ros2_bag.py", scenarios / "rover.toml", tmp_path / "bag"
    )
    tracker = motes.Tracker(scenarios / "rover.toml")
    for row in rows:
        tracker.push(*row)
    assert [float(pose[name]) for name in POSE] == tracker.estimate().mean.tolist()
