"""Getting the models, and doing without them. The hub is a server of the test's own."""

import hashlib
import os
import shutil
import socket
import sys
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants

from livecam import Frame
from livecam.errors import WeightsError
from livecam.machines.network import models
from livecam.machines.network.weights import (
    ALL_WEIGHTS,
    CHUNK_BYTES,
    MOBILENET,
    SIGLIP,
    TEXT_DETECTOR,
    TEXT_RECOGNIZER,
    download,
)
from livecam.options import PipelineOptions
from livecam.pipeline import Pipeline
from tests.sources.servers import serving
from tests.support import SAMPLES, cli, decoded, encode, log_lines, refusal, sample, wait_for

PICTURE = SAMPLES / "john-deere.jpg"
FILE = np.random.default_rng(0).bytes(5 * CHUNK_BYTES)
SPANS = range(100), range(CHUNK_BYTES, len(FILE))
WANTED = FILE[:100] + FILE[CHUNK_BYTES:]
PARTS = replace(SIGLIP, spans=SPANS, sha256=hashlib.sha256(WANTED).hexdigest())

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")


class _Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server
        hub.requests.append(self.headers)
        hub.open.wait(60)
        content = next((x for name, x in hub.files.items() if name in self.path), None)
        if content is None:
            return self.send_error(403)
        if hub.knows_ranges:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            content = content[first : last + 1]
        self.send_response(206 if hub.knows_ranges else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: hub.breaks_after])


@pytest.fixture
def hub(monkeypatch):
    with serving(_Hub) as server:
        server.files, server.requests, server.open = {PARTS.repository: FILE}, [], Event()
        server.knows_ranges, server.breaks_after = True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.open.set()
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield server


@pytest.fixture
def fresh_home():
    home = {name: str(Path.cwd() / "home") for name in ("HOME", "XDG_CACHE_HOME", "HF_HOME")}
    hidden = "LIVECAM_WEIGHTS", "ORT_DISABLE_TELEMETRY"
    return {**{k: v for k, v in os.environ.items() if k not in hidden}, **home}


def original(weights):
    return weights.path_in(Path(os.environ["LIVECAM_WEIGHTS"]))


def folder_with(*present):
    for weights in present:
        copy = Path("weights", weights.saved_as)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original(weights), copy)
    return Path("weights")


@contextmanager
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_just_the_needed_parts_are_saved_once(hub, knows_ranges):
    hub.knows_ranges = knows_ranges
    for _ in range(2):
        download(PARTS, Path())
    assert Path(PARTS.saved_as).read_bytes() == WANTED
    assert len(hub.requests) == len(SPANS)


def test_an_interrupted_download_resumes(hub):
    hub.breaks_after = 5 * CHUNK_BYTES // 2
    with pytest.raises(WeightsError, match="cannot download SigLIP 2"):
        download(PARTS, Path())
    assert not Path(PARTS.saved_as).exists()
    download(PARTS, Path())
    assert hub.requests[-1]["Range"] == f"bytes={3 * CHUNK_BYTES}-{len(FILE) - 1}"
    assert Path(PARTS.saved_as).read_bytes() == WANTED


def test_wrong_bytes_are_not_kept(hub):
    hub.files[PARTS.repository] = FILE[::-1]
    with pytest.raises(WeightsError, match="wrong checksum"):
        download(PARTS, Path())
    hub.files[PARTS.repository] = FILE
    download(PARTS, Path())
    assert Path(PARTS.saved_as).read_bytes() == WANTED


def test_a_request_tells_the_hub_nothing_about_the_user(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    download(PARTS, Path())
    assert not any(word in str(hub.requests[0]) for word in ("hf_secret", "hf_hub/", "python/3"))


@on_linux
def test_the_real_hub_fills_the_cache_and_then_no_network_is_needed(fresh_home):
    assert "Downloading SigLIP 2" in cli("identify", PICTURE, env=fresh_home).stderr
    with closed_port() as nowhere:
        done = cli("identify", PICTURE, env={**fresh_home, "HF_ENDPOINT": nowhere})
    assert "John Deere" in done.stdout
    assert "Downloading" not in done.stderr
    # onnxruntime's telemetry would have left a device id and a database beside our folder.
    assert {path.name for path in Path("home").iterdir()} <= {"livecam", "fontconfig", "matplotlib"}


@on_linux
def test_the_weights_command_keeps_what_it_gets_and_goes_on_from_there(hub, fresh_home):
    env, folder = {**fresh_home, "HF_ENDPOINT": hub.url}, folder_with(SIGLIP)
    hub.files = {one.repository: original(one).read_bytes() for one in (MOBILENET, TEXT_DETECTOR)}
    assert "the hub answered 403" in cli("weights", folder, env=env, status=1).stderr
    hub.files = {TEXT_RECOGNIZER.repository: original(TEXT_RECOGNIZER).read_bytes()}
    cli("weights", folder, env=env)
    assert all(weights.matches(weights.path_in(folder)) for weights in ALL_WEIGHTS)
    hub.requests.clear()
    done = cli("identify", PICTURE, "--weights", folder, env=env)
    assert "John Deere" in done.stdout
    assert not hub.requests


@on_linux
def test_offline_the_video_runs_and_says_once_how_to_get_the_models(fresh_home):
    clip = encode([sample()] * 10, "clip.mp4")
    with closed_port() as nowhere:
        env = {**fresh_home, "HF_ENDPOINT": nowhere}
        done = cli(clip, "--no-window", "-o", "a.mp4", "--log", "log", env=env)
    assert done.stderr.count("try `livecam weights`") == 1
    assert len(decoded("a.mp4")) == 10
    assert not any(line["machines"] for line in log_lines("log"))


@pytest.mark.parametrize(
    ("present", "message", "brand"),
    [
        ((MOBILENET,), "boxed but not named", None),
        ((MOBILENET, SIGLIP, TEXT_DETECTOR), "Lettering will not be read", "john-deere"),
    ],
)
def test_with_a_model_missing_the_rest_do_what_they_can(present, message, brand):
    clip = encode([sample()] * 25, "clip.mp4")
    done = cli(clip, "--no-window", "--log", "log", "--weights", folder_with(*present))
    assert done.stderr.count(message) == done.stderr.count("`livecam weights ") == 1
    assert [machine["brand"] for machine in log_lines("log")[-1]["machines"]] == [brand]


def test_a_scan_is_refused_when_it_could_name_nothing():
    line = refusal("scan", SAMPLES, "-o", "seen", "--weights", folder_with(MOBILENET))
    assert "vision_tower.bin is missing" in line
    assert not Path("seen").exists()


def test_a_damaged_file_in_a_named_folder_is_refused():
    path = MOBILENET.path_in(folder_with(MOBILENET))
    assert "Unknown" in cli("identify", PICTURE, "--weights", "weights").stdout
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert "is damaged" in refusal("identify", PICTURE, "--weights", "weights")


def test_a_camera_plays_during_the_download_and_finds_machines_after_it(hub, monkeypatch):
    hub.files = {MOBILENET.repository: original(MOBILENET).read_bytes()}
    hub.open.clear()
    monkeypatch.delenv("LIVECAM_WEIGHTS")
    monkeypatch.setattr(models, "cache_folder", Path.cwd)
    monkeypatch.setattr(models, "_shared", {})
    image, times = sample(), iter(np.arange(0, 9999, 0.25))
    camera = SimpleNamespace(reader=SimpleNamespace(live=True, address=None))
    with Pipeline.for_source(PipelineOptions(), camera) as pipeline:
        wait_for(lambda: hub.requests)
        assert pipeline.step(Frame(image, next(times))).machines == []
        assert "Downloading" in pipeline.why_no_names
        hub.open.set()
        assert wait_for(lambda: pipeline.step(Frame(image, next(times))).machines)


def test_a_prepared_model_that_was_damaged_is_prepared_again(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
    assert "Fendt" in cli("identify", SAMPLES / "fendt.jpg").stdout
    for path in Path("cache").rglob("*.data"):
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 2)
            file.write(bytes(path.stat().st_size // 2))
    assert "Fendt" in cli("identify", SAMPLES / "fendt.jpg").stdout
