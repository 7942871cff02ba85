"""Running livecam as users do, and making and checking files with ffmpeg."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ImageGrab

import livecam

SAMPLES = Path(livecam.__file__).parent / "samples"
COMMAND = [sys.executable, "-m", "livecam"]
PLAIN = ("--detector", "off", "--style", "plain", "--no-window")
UNTOUCHED = (*PLAIN, "--no-hud", "-k", "256")


def cli(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, status=1, **options):
    """The one line that the command fails with."""
    lines = cli(*arguments, status=status, **options).stderr.splitlines()
    (line,) = [line for line in lines if not line.startswith(("Compiling", "Skipped"))]
    return line


@contextmanager
def running(*arguments, command=COMMAND):
    with subprocess.Popen(
        [*command, *map(str, arguments)], stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def dask_cluster():
    """A scheduler and two workers on loopback. Yields the address and the workers' processes."""
    dask = [sys.executable, "-m", "dask"]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        note = Path(folder, "scheduler.json")
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

        def start(*arguments):
            command = [*dask, *arguments, *local, "--scheduler-file", note]
            child = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(child.kill)
            return child

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_for(lambda: note.exists() and note.read_text().endswith("}"))
        yield json.loads(note.read_text())["address"], workers


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


def log_lines(path):
    """The whole lines of a log that may still be growing."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def ffmpeg(arguments, *more, stdin=None):
    command = [program("ffmpeg"), "-v", "error", "-y", *shlex.split(arguments), *map(str, more)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def probe(path, stream="v"):
    command = [program("ffprobe"), "-v", "error", "-count_frames", "-show_streams", "-of", "json"]
    output = subprocess.check_output([*command, "-select_streams", stream, f"file:{path}"])
    return next(iter(json.loads(output)["streams"]), None)


def frame_times(path):
    command = [program("ffprobe"), "-v", "error", "-select_streams", "v", "-of", "json"]
    output = subprocess.check_output([*command, "-show_entries", "frame=pts_time", path])
    return [float(frame["pts_time"]) for frame in json.loads(output)["frames"]]


def decoded(path):
    """Every frame as ffmpeg shows it, in BGR."""
    stream = probe(path)
    options = (
        "-vsync passthrough -sws_flags accurate_rnd+full_chroma_int -pix_fmt bgr24 -f rawvideo -"
    )
    raw = ffmpeg(f"-i {shlex.quote(f'file:{path}')} {options}")
    return np.frombuffer(raw, np.uint8).reshape(-1, stream["height"], stream["width"], 3)


def encode(images, path, options="", rate=25):
    height, width = images[0].shape[:2]
    source = f"-f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {rate} -i - -pix_fmt yuv420p"
    ffmpeg(f"{source} {options}", f"file:{path}", stdin=np.array(images, np.uint8).tobytes())
    return Path(path)


def numbered(number):
    """A frame that carries its number in eight stripes."""
    bits = np.unpackbits(np.uint8(number % 256)) * 200 + 20
    return np.broadcast_to(np.repeat(bits, 16)[:, None], (64, 128, 3)).astype(np.uint8)


def number_on(image):
    width = image.shape[1]
    return int(np.packbits(image[len(image) // 2, width // 16 :: width // 8, 1] > 120)[0])


def numbered_clip(path="numbered.mp4", frames=50, options="", rate=25):
    return encode([numbered(number) for number in range(frames)], path, options, rate)


def sample(name="john-deere"):
    return cv2.imread(str(SAMPLES / f"{name}.jpg"))


def squared_error(first, second):
    return float(np.square(first.astype(float) - second).sum(axis=-1).mean())


class Desktop:
    """A real X server with a window manager."""

    def __init__(self, display):
        self.display = display

    def window(self):
        def find():
            command = ["xdotool", "search", "--onlyvisible", "--name", "^livecam"]
            return subprocess.run(command, capture_output=True, text=True).stdout.split()

        return wait_for(find)[0]

    def press(self, *keys):
        subprocess.run(["xdotool", "windowactivate", "--sync", self.window()], check=True)
        subprocess.run(["xdotool", "key", "--delay", "200", *keys], check=False)

    def drag(self, *points):
        """With the left button, through these pixels of the window."""
        window = self.window()
        moves = [
            ["mousemove", "--window", window, str(x), str(y), "sleep", "0.2"] for x, y in points
        ]
        steps = [*moves[0], "mousedown", "1", *sum(moves[1:], []), "mouseup", "1"]  # noqa: RUF017
        subprocess.run(["xdotool", *steps], check=True)

    def click_close(self):
        subprocess.run(["wmctrl", "-i", "-c", self.window()], check=True)

    def picture(self):
        """What the window shows, in BGR."""
        lines = subprocess.check_output(["xwininfo", "-id", self.window()], text=True).splitlines()
        facts = dict(map(str.strip, line.split(":")) for line in lines if line.count(":") == 1)
        left, top = (int(facts[f"Absolute upper-left {axis}"]) for axis in "XY")
        box = left, top, left + int(facts["Width"]), top + int(facts["Height"])
        return np.array(ImageGrab.grab(box, xdisplay=self.display))[..., 2::-1]
