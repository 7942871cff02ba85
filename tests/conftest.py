import os
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import settings

from scripts.weights_for_tests import prepared_folder
from tests.support import Desktop, dask_cluster, program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    if not os.environ.get("LIVECAM_WEIGHTS"):
        os.environ["LIVECAM_WEIGHTS"] = str(prepared_folder())


@pytest.fixture(autouse=True)
def _own_folder_and_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)


_DATA = os.environ.get("LIVECAM_DATA") and Path(os.environ["LIVECAM_DATA"]).resolve()


@pytest.fixture(scope="session")
def data():
    if not _DATA:
        pytest.skip("LIVECAM_DATA does not name the reference data")
    return _DATA


@pytest.fixture(scope="session")
def _x_server():
    for name in ("Xvfb", "xdotool", "openbox", "wmctrl"):
        program(name)
    arguments = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        display = ":" + server.stdout.readline().strip()
        environment = {**os.environ, "DISPLAY": display}
        with subprocess.Popen(["openbox"], env=environment, stderr=subprocess.DEVNULL) as manager:
            while subprocess.run(["wmctrl", "-m"], env=environment, capture_output=True).returncode:
                assert manager.poll() is None
                time.sleep(0.05)
            yield display
            manager.kill()
        server.terminate()


@pytest.fixture
def browse():
    """Opens a file in headless Chromium. The page may not fail, ask, or reach for the network."""
    from playwright.sync_api import sync_playwright

    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(offline=True)
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

        def visit(path):
            page.goto(Path(path).resolve().as_uri())
            return page

        yield visit
        browser.close()
    assert not trouble


@pytest.fixture(scope="session")
def cluster():
    with dask_cluster() as (address, _):
        yield address


@pytest.fixture
def desktop(_x_server, _own_folder_and_no_display, monkeypatch):
    monkeypatch.setenv("DISPLAY", _x_server)
    return Desktop(_x_server)
