"""Files as phones, cameras and browsers save them."""

import csv
import os
from pathlib import Path

import cv2
import pytest

from livecam.cli import main
from tests.support import PLAIN, probe


def _rows():
    if not os.environ.get("LIVECAM_DATA"):
        return [pytest.param({}, id="no-data")]
    with Path(os.environ["LIVECAM_DATA"], "formats/expected.csv").open() as file:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("row", _rows())
def test_it_comes_out_as_expected(data, row, capsys):
    output = "out.png" if row["kind"] == "image" else "out.mp4"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["run", str(data / "formats" / row["file"]), *PLAIN, "-o", output])
    assert "livecam:" not in capsys.readouterr().err or "prematurely" in row["note"]
    width, height = (
        int(row["square_pixel_width"] or row["upright_width"]),
        int(row["upright_height"]),
    )
    if row["kind"] == "image":
        assert cv2.imread(output).shape == (height, width, 3)
        return
    video, frames, seconds = probe(output), int(row["frames"]), float(row["duration_s"])
    assert (video["width"], video["height"]) == (width + width % 2, height + height % 2)
    assert int(video["nb_read_frames"]) == frames
    assert float(video["duration"]) == pytest.approx(seconds, abs=seconds / frames)
    assert "side_data_list" not in video
    assert (probe(output, "a") is not None) == (row["audio"] not in ("", "none"))
