"""Simulate a scenario, replay its logs and print the result: `rover.py SCENARIO`."""

import sys

import motes


def main(path: str) -> None:
    scenario = motes.Scenario.open(path).set("filter.seed", 7)
    output = motes.replay(scenario, motes.simulate(scenario).contents, smooth=True)
    track = output["smoothed"]
    print(output, end="")
    print(f"ends at x = {track['x'][-1]:.2f} m, y = {track['y'][-1]:.2f} m")


if __name__ == "__main__":
    main(sys.argv[1])
