import os
import sys
from pathlib import Path

import pytest

from livecam.machines import weights
from tests.sources.servers import file_server
from tests.support import SAMPLES, cli, decoded, log_lines, numbered_clip, refusal

PICTURE = SAMPLES / "john-deere.jpg"


@pytest.fixture
def fresh_home():
    weights.read_weights()
    home = {"XDG_CACHE_HOME": str(Path.cwd() / "cache"), "HF_HOME": str(Path.cwd() / "hub")}
    return {**{k: v for k, v in os.environ.items() if k != "LIVECAM_WEIGHTS"}, **home}


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_weights_download_once_and_then_need_no_network(fresh_home):
    assert "Downloading" in cli("identify", PICTURE, env=fresh_home).stderr
    done = cli("identify", PICTURE, env={**fresh_home, "HF_HUB_OFFLINE": "1"})
    assert "John Deere" in done.stdout
    assert "Downloading" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_without_weights_the_video_runs_names_nothing_and_says_how_to_get_them(fresh_home):
    with file_server(Path.cwd()) as empty_hub:
        env = {**fresh_home, "HF_ENDPOINT": empty_hub}
        done = cli(numbered_clip(), "--no-window", "-o", "a.mp4", "--log", "log", env=env)
    assert weights.URL in done.stderr
    assert len(decoded("a.mp4")) == 50
    assert not any(line["machines"] for line in log_lines("log"))


def test_a_named_folder_is_used_and_its_checksum_is_checked():
    content = weights.read_weights()
    Path(weights.FILE_NAME).write_bytes(content)
    assert "John Deere" in cli("identify", PICTURE, "--weights", ".").stdout
    Path(weights.FILE_NAME).write_bytes(content[:-1] + b"?")
    assert "is damaged" in refusal("identify", PICTURE, "--weights", ".")
