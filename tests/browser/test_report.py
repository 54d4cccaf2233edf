"""Opens reports in Chromium. MOTES names the program, if it is not the release build."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
MOTES = os.environ.get("MOTES", ROOT / "target/release/motes")
MARKUP = "</script><img src=x onerror=alert(1)>"
PLANE = """version = 1
motion = { model = "constant_velocity", noise = 0.1 }
sensors.fix = { model = "position", file = "log.csv", noise = 1 }
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_page(browser, out, width=1400):
    """The page, and a list that gathers its errors, dialogs and requests for anything else."""
    page, faults = browser.new_page(viewport={"width": width, "height": 900}), []
    address = (out / "report.html").as_uri()
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != address and faults.append(request.url))
    page.goto(address)
    return page, faults


def open_report(browser, scenario, out, *flags, width=1400):
    subprocess.run([MOTES, "replay", scenario, "--out", out, *flags], check=True)
    return open_page(browser, out, width)


def settle(page):
    """Waits until what has been asked for is drawn."""
    for _ in range(4):
        page.evaluate("new Promise(requestAnimationFrame)")


def picture(page, section, layer=0):
    canvas = page.locator(f"#{section} canvas").nth(layer)
    canvas.scroll_into_view_if_needed()
    settle(page)
    return canvas.evaluate("(canvas) => canvas.toDataURL()")


def times(page):
    """The start of the stretch in view, the cursor, and the end."""
    settle(page)
    return page.locator("#scrub").evaluate("(own) => [own.min, own.value, own.max].map(Number)")


@pytest.mark.parametrize(("name", "section"), [("nile", "states"), ("rover", "track")])
def test_the_cloud_scrubs_and_plays(browser, name, section, tmp_path):
    page, faults = open_report(browser, ROOT / f"scenarios/{name}.toml", tmp_path)
    assert page.locator("h1 + .verdict").inner_text().startswith("OK.")
    first = picture(page, section, 1)
    page.locator("#scrub").fill("80")
    second = picture(page, section, 1)
    page.locator("#play").click()
    page.wait_for_function("document.getElementById('scrub').value > 83")
    assert len({first, second, picture(page, section, 1)}) == 3
    assert faults == []


def test_the_plots_share_a_cursor_and_show_the_numbers_of_the_tables(browser, tmp_path):
    flags = ["--smooth", "--forecast", "20"]
    page, faults = open_report(browser, ROOT / "scenarios/rover.toml", tmp_path, *flags)
    errors = pd.read_csv(tmp_path / "errors.csv").merge(
        pd.read_csv(tmp_path / "estimates.csv"), on="time", suffixes=("_true", "")
    )
    inside = (errors["y_error"].abs() <= 1.96 * errors["y_sd"]).mean()
    assert f"{inside:.0%} inside" in page.locator("#errors figcaption").nth(1).inner_text()
    page.locator("#scrub").fill("50")
    picture(page, "states")
    shown = re.search(r"filtered (\S+) ±", page.locator("#states output").first.inner_text())
    assert float(shown[1]) == pytest.approx(errors.set_index("time")["x"][50.0], abs=0.002)
    assert f"filtered {shown[1]}," in page.locator("#track output").inner_text()

    plot, whole = page.locator("#states [role=application]").first, picture(page, "track")
    plot.click()
    page.mouse.wheel(0, -100)
    page.wait_for_function("document.getElementById('scrub').min > 0")
    start, cursor, end = times(page)
    assert start < cursor < end < 199 and picture(page, "track") != whole
    plot.drag_to(plot, source_position={"x": 300, "y": 50}, target_position={"x": 250, "y": 50})
    assert times(page)[0] > start
    plot.hover(position={"x": 100, "y": 50})
    assert times(page)[1] < cursor
    for switch in ("readings", "gated", "truth", "filtered", "smoothed", "landmarks"):
        before = picture(page, "track")
        page.get_by_label(switch, exact=True).uncheck()
        assert picture(page, "track") != before, switch
    assert page.get_by_label("forecast").is_checked() and faults == []


def test_a_finding_leads_to_its_rows_by_keyboard_on_a_narrow_screen(browser, tmp_path):
    rows = (f"{row},{row + 900 * (row == 70)},0" for row in range(100))
    (tmp_path / "log.csv").write_text("time,x,y\n" + "\n".join(rows) + "\n")
    (tmp_path / "spike.toml").write_text(PLANE)
    page, faults = open_report(browser, tmp_path / "spike.toml", tmp_path / "out", width=360)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    start, cursor, end = times(page)
    assert start < cursor == 70 < end and end - start < 30
    assert page.locator(".finding .marked").first.inner_text().split() == ["72", "70", "970", "0"]
    page.locator("#residuals [role=application]").first.focus()
    for key in ("ArrowRight", "+"):
        page.keyboard.press(key)
    assert times(page)[1] > 70 and times(page)[2] - times(page)[0] < 15
    page.keyboard.press("0")
    assert times(page)[::2] == pytest.approx([0, 99])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and faults == []


def test_many_targets_and_three_dimensions_and_a_comparison_open(browser, tmp_path):
    for name in ("crossing", "drone"):
        subprocess.run([MOTES, "init", "--example", name, "--out", tmp_path / name], check=True)
    page, faults = open_report(browser, tmp_path / "drone/drone.toml", tmp_path / "flown")
    labels = page.locator("#states figcaption b").all_inner_texts()
    assert labels[:6] == ["x", "y", "z", "roll", "pitch", "yaw"] and faults == []
    outs = [tmp_path / "<img src=x>", tmp_path / "second"]
    for out, clutter in zip(outs, (20, 10), strict=True):
        flags = ["--set", f"targets.clutter={clutter}"]
        page, faults = open_report(browser, tmp_path / "crossing/crossing.toml", out, *flags)
        assert page.get_by_label("unclaimed").is_checked() and faults == []
    subprocess.run([MOTES, "compare", *outs, "--out", tmp_path / "both"], check=True)
    page, faults = open_page(browser, tmp_path / "both")
    before = picture(page, "track")
    page.get_by_label(str(outs[0])).uncheck()
    assert picture(page, "track") != before
    assert page.locator("img").count() == 0 and faults == []


def test_names_stay_text_and_a_long_log_stays_small(browser, tmp_path):
    rows = (f"{row},{MARKUP}{row % 3},{row % 50 + 5}.5,A{MARKUP}" for row in range(120_000))
    (tmp_path / "log.csv").write_text("time,ship,range,id\n" + "\n".join(rows) + "\n")
    (tmp_path / "marks.csv").write_text(f"id,x,y\n{MARKUP},9,9\nA{MARKUP},0,0\n")
    (tmp_path / "many.toml").write_text(f"""version = 1
        motion = {{ model = "random_walk", noise = 0.1 }}
        filter.particles = 100
        [sensors."<b>radio</b>"]
        model = "range"
        file = "log.csv"
        columns = {{ track = "ship" }}
        landmarks = "marks.csv"
        noise = 1
        # {MARKUP}""")
    page, faults = open_report(browser, tmp_path / "many.toml", tmp_path / "out")
    assert MARKUP in page.locator(".verdict").inner_text()
    assert "<b>radio</b>" in page.locator("#facts").inner_text()
    assert page.locator("img").count() == 0
    assert faults == []
    assert (tmp_path / "out/report.html").stat().st_size < 5_000_000


def test_a_million_rows_stay_under_ten_megabytes(browser, tmp_path):
    generator, time = np.random.default_rng(1), np.arange(1_000_000) / 10
    path = 500 * np.array([np.sin(time / 300), np.cos(time / 170)])
    for name, noise in [("log", 1), ("truth", 0)]:
        x, y = (path + noise * generator.standard_normal(path.shape)).round(3)
        pd.DataFrame({"time": time, "x": x, "y": y}).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "long.toml").write_text(PLANE + 'truth.file = "truth.csv"\n')
    flags = ["--set", "filter.method=extended"]
    page, faults = open_report(browser, tmp_path / "long.toml", tmp_path / "out", *flags)
    assert (tmp_path / "out/report.html").stat().st_size < 10_000_000
    assert times(page)[2] == pytest.approx(time[-1], rel=0.01) and faults == []
