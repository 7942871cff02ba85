"""Video arriving in real time through a pipe, shown under Xvfb with the detector and HUD on."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from livecam.cli.console import print_table
from livecam.options import Method
from scripts.benchmark import tools
from scripts.reference import WORK, data_folder

SECONDS = 20
FORMATS = {
    "H.264": ("mkv", "-preset veryfast -tune zerolatency -g 60", "mpegts"),
    "MJPEG": ("avi", "-c:v mjpeg -q 4", "mpjpeg"),
}
SCENES = {
    "yard": "farm/clips/kubota_tractor_yard.mp4",
    "graffiti": tools.GRAFFITI,
    "webcam": "video/signer_webcam.mkv",
    "205 grains": "grains/rice_scattered/rice_205.jpg",
}
TRAY_MODEL = (WORK / "rice.model").resolve()
# A scene, its height and rate, the format, and livecam's options.
CASES = [
    *((scene, 1080, 30, form, "") for scene in ("yard", "graffiti") for form in FORMATS),
    ("yard", 1080, 30, "H.264", "--pca 14"),
    ("yard", 1080, 30, "H.264", "-o live.mp4"),
    ("yard", 1080, 30, "H.264", "--record-sightings out"),
    ("yard", 1080, 60, "H.264", ""),
    ("yard", 1080, 60, "H.264", "--style plain"),
    ("yard", 1080, 60, "H.264", "--pca 14"),
    ("yard", 1080, 60, "H.264", "--pca 14 --detector off"),
    ("graffiti", 1080, 60, "H.264", ""),
    ("yard", 2160, 30, "H.264", ""),
    *(("yard", 720, 30, "H.264", f"--method {method}") for method in list(Method)[1:]),
    ("yard", 720, 30, "H.264", "-k auto"),
    ("graffiti", 720, 30, "H.264", "--effect edges"),
    ("graffiti", 720, 30, "H.264", "--effect corners"),
    ("webcam", 720, 30, "H.264", "--effect faces"),
    ("205 grains", 720, 30, "H.264", "--effect tray"),
    ("205 grains", 720, 30, "H.264", f"--tray-model {TRAY_MODEL}"),
]


@contextmanager
def screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "2560x1440x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


def clip_of(scene: str, height: int, rate: int, form: str) -> Path:
    suffix, codec, _ = FORMATS[form]
    filters = f"scale={height * 16 // 9}:{height},setsar=1,setpts=N/{rate}/TB"
    if SCENES[scene].endswith("jpg"):  # A tray that never rests is counted over and over.
        filters += ",rotate=0.02*sin(3*t):fillcolor=0x6a5550"
    options = (
        f"-vf {filters} -r {rate} -frames 240 -pix_fmt yuv{'j' * (form == 'MJPEG')}420p {codec}"
    )
    name = f"live-{scene[-6:]}-{height}p{rate}.{suffix}"
    return tools.footage(name, SCENES[scene], options, loops=240 * SCENES[scene].endswith("jpg"))


def row(display: str, scene: str, height: int, rate: int, form: str, options: str) -> tuple:
    clip, memory = clip_of(scene, height, rate, form), []
    send = f"-re -stream_loop -1 -i {clip} -t {SECONDS} -c copy -flush_packets 1"
    send += f" -f {FORMATS[form][2]} pipe"
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(Path(folder, "pipe"))
        run, environment = (
            [*tools.LIVECAM, "run", "pipe", *options.split()],
            os.environ | {"DISPLAY": display},
        )
        with (
            psutil.Popen(
                run, env=environment, stderr=subprocess.PIPE, text=True, cwd=folder
            ) as child,
            subprocess.Popen([*tools.FFMPEG, *send.split()], cwd=folder) as sender,
        ):
            while child.poll() is None:
                with suppress(psutil.Error):
                    memory.append(tools.megabytes(child))
                time.sleep(0.5)
            sender.kill()  # It would wait for ever for a run that has failed.
            summary = child.stderr.read().splitlines()[-1].partition(". ")[0]
    return scene, f"{height}p{rate}", form, options[:24], summary, f"{max(memory):.0f}"


def measure() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    rice = data_folder() / "grains/rice_varieties"
    tools.seconds([*tools.LIVECAM, "tray", "train", rice, "-o", TRAY_MODEL, "--force"])
    with screen() as display:
        rows = [row(display, *case) for case in CASES]
    print_table("Live", ("Scene", "Size", "Format", "Options", "Result", "MB at most"), rows)
