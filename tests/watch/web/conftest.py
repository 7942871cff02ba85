import shutil
from pathlib import Path

import pytest

import livecam
from tests.archive.footage import crossing, film, yard


@pytest.fixture(scope="session")
def _scanned(tmp_path_factory):
    home = tmp_path_factory.mktemp("scanned")
    back = "john-deere", (19, 1200), (25, -240)
    visits = crossing("john-deere", 2, 6), crossing("claas", 11, 15), back
    film(home / "in/gate/20260814_063000.mp4", yard(27, *visits))
    film(home / "in/yard/20260813_120000.mp4", yard(8, crossing("fendt", 2, 6)))
    livecam.scan(home / "in", home / "out", clips=True, lines="gate=0.5,0,0.5,1")
    return home / "out"


@pytest.fixture
def folder(_scanned):
    """Fendt at the yard on the 13th; John Deere in, Claas in and John Deere out on the 14th."""
    return Path(shutil.copytree(_scanned, "out"))
