"""A table reaches the reader with each cell as it was, and the schema agrees with the program."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
import tomllib

import motes
from motes._scenario import to_csv

SCENARIOS = Path(__file__).parents[3] / "scenarios"
STAMP = 1_700_000_000_123_456_789


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ([STAMP, 0.5], [str(STAMP), "0.5"]),
        (pd.array([STAMP, None], dtype="Int64"), [str(STAMP), ""]),
        (pd.Series(pd.to_timedelta([1_500_000_001, None])), ["1.500000001", ""]),
        (np.array([90], dtype="timedelta64[m]"), ["5400.000000000"]),
        (np.array([b"A7"]), ["A7"]),
        (np.ma.array([1.5, 2.5], mask=[False, True]), ["1.5", ""]),
        ([np.array([0.1234567890123, 2.0])], ['"[0.1234567890123, 2.0]"']),
        (np.array([True, False]), ["1", "0"]),
    ],
)
def test_cells_are_kept(column, cells):
    lines = to_csv({"row": range(len(cells)), "value": column}).decode().splitlines()
    assert [line.split(",", 1)[1] for line in lines[1:]] == cells


@pytest.fixture(scope="module")
def validator():
    printed = subprocess.run([os.environ["MOTES"], "schema"], capture_output=True, check=True)
    schema = json.loads(printed.stdout)
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.mark.parametrize("path", sorted(SCENARIOS.rglob("*.toml")), ids=lambda path: path.stem)
def test_the_schema_accepts_every_scenario(validator, path):
    validator.validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("version", 2),
        ("filter.particles", -5),
        ("filter.particles", "many"),
        ("filter.method", "kalman"),
        ("motion.model", "tricycle"),
        ("motion.wheel_base", 0.5),
        ("motion.noise.sideways", 1),
        ("sensors.gps.rays", 30),
        ("sensors.gps.noise", True),
        ("sensors.gps.separator", "?"),
        ("sensors.gps.columns.time", {"colum": "t"}),
        ("sensors.other", {"file": "gps.csv"}),
        ("frame.origin", [48]),
    ],
)
def test_the_schema_refuses_what_the_program_does(validator, key, value):
    tables = table = tomllib.loads((SCENARIOS / "rover.toml").read_text())
    *above, last = key.split(".")
    for name in above:
        table = table.setdefault(name, {})
    table[last] = value
    with pytest.raises(motes.FileError):
        motes.check(motes.Scenario.from_dict(tables, SCENARIOS / "rover.toml"))
    assert not validator.is_valid(tables)
