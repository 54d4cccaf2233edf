"""Bags that the `rosbags` package writes, and estimates that it reads."""

import io

import numpy as np
import pandas as pd
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

import motes

POSE = ["x", "y", "heading"]
ROVER = {
    "motion": {"model": "unicycle", "file": "run", "topic": "/motion"}
    | {"noise": {"forward": 0.05, "slip": 0.02, "turn": 0.02}},
    "sensors": {"gps": {"model": "gps", "file": "run", "topic": "/gps", "noise": 2, "gate": 4}},
}


def write_bag(path, rows, storage):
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

    with Writer(path, version=Writer.VERSION_LATEST, storage_plugin=storage) as bag:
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


@pytest.fixture(params=StoragePlugin)
def bag(request, arrivals, tmp_path):
    rows = [row for row in arrivals if row[0] != "beacons"]
    write_bag(tmp_path / "bag", rows, request.param)
    return tmp_path / "bag", rows


def test_a_bag_ends_as_direct_pushes_do(bag):
    scenario = motes.Scenario.from_dict(ROVER)
    estimates = motes.replay(scenario, {"run": bag[0]})["estimates"]
    tracker = motes.Tracker(scenario)
    for row in bag[1]:
        tracker.push(*row)
    assert [estimates[name][-1] for name in POSE] == tracker.estimate().mean.tolist()


def test_a_bag_is_listed_and_exported(bag):
    assert "sensor_msgs/NavSatFix" in motes.check(bag[0])
    exported = io.BytesIO(motes.export(bag[0]).contents["gps.csv"])
    fixes = pd.read_csv(exported, float_precision="round_trip")[["latitude", "longitude"]]
    assert fixes.to_numpy().tolist() == [row[2] for row in bag[1] if row[0] == "gps"]


def test_another_reader_finds_the_estimates_in_the_mcap_file(scenarios, replayed, tmp_path):
    scenario = motes.Scenario.open(scenarios / "rover.toml").set("output.mcap", True)
    motes.replay(scenario, out=tmp_path, report=False)
    last = {}
    with AnyReader([tmp_path / "track.mcap"]) as reader:
        for topic, _, packed in reader.messages():
            last[topic.topic] = reader.deserialize(packed, topic.msgtype)
    pose = last["/motes/pose"].pose
    assert pose.pose.position.x == last["/motes/state"].x == replayed["x"][-1]
    assert np.sqrt(pose.covariance[35]) == pytest.approx(replayed["heading_sd"][-1])
    assert last["/motes/fix"].latitude == replayed["latitude"][-1]
