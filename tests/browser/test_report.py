"""Opens reports in Chromium. MOTES names the program, if it is not the release build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
MOTES = os.environ.get("MOTES", ROOT / "target/release/motes")
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_report(browser, scenario, out):
    """The page, and a list that gathers its errors, dialogs and requests for anything else."""
    subprocess.run([MOTES, "replay", scenario, "--out", out], check=True)
    page, faults, address = browser.new_page(), [], (out / "report.html").as_uri()
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != address and faults.append(request.url))
    page.goto(address)
    return page, faults


def picture(page):
    return page.evaluate("document.getElementById('cloud').toDataURL()")


@pytest.mark.parametrize("name", ["nile", "rover"])
def test_the_cloud_scrubs_and_plays(browser, name, tmp_path):
    page, faults = open_report(browser, ROOT / f"scenarios/{name}.toml", tmp_path)
    assert page.locator("h1 + .verdict").inner_text().startswith("OK.")
    first = picture(page)
    page.locator("#scrub").fill("100")
    second = picture(page)
    page.locator("#play").click()
    # The slider has more steps than a short log has rows.
    page.wait_for_function("document.getElementById('scrub').value > 105")
    assert len({first, second, picture(page)}) == 3
    assert faults == []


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
    assert "<b>radio</b>" in page.locator("table").inner_text()
    assert page.locator("img").count() == 0
    assert faults == []
    assert (tmp_path / "out/report.html").stat().st_size < 5_000_000
