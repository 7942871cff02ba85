"""1080p30 arriving in real time through a pipe, shown under Xvfb with the detector on."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from livecam.cli.console import print_table
from scripts.benchmark import tools

SECONDS = 30
FORMATS = {
    "H.264": ("mkv", "-preset veryfast -tune zerolatency -g 60", "mpegts"),
    "MJPEG": ("avi", "-c:v mjpeg -q 4", "mpjpeg"),
}
CLIPS = {"yard": "farm/clips/kubota_tractor_yard.mp4", "graffiti": tools.GRAFFITI}


def _watch(clip: Path, container: str, display: str, folder: str, options: list[str]) -> tuple:
    pipe = Path(folder, "pipe")
    os.mkfifo(pipe)
    send = [
        *tools.FFMPEG,
        "-re",
        "-stream_loop",
        "-1",
        "-i",
        clip,
        "-t",
        str(SECONDS),
        "-c",
        "copy",
    ]
    run, memory = [*tools.LIVECAM, "run", pipe, *options], []
    with (
        psutil.Popen(
            run,
            env={**os.environ, "DISPLAY": display},
            stderr=subprocess.PIPE,
            text=True,
            cwd=folder,
        ) as child,
        subprocess.Popen([*send, "-flush_packets", "1", "-f", container, pipe]),
    ):
        while child.poll() is None:
            with suppress(psutil.Error):
                memory.append(tools.megabytes(child))
            time.sleep(0.5)
        summary = child.stderr.read().splitlines()[-1].partition(". ")[0]
    return summary, f"{memory[len(memory) // 4]:.0f}", f"{memory[-4]:.0f}", f"{max(memory):.0f}"


def measure() -> None:
    cases = [(scene, name, []) for scene in CLIPS for name in FORMATS]
    cases += [("yard", "H.264", ["--pca", "14"]), ("yard", "H.264", ["-o", "live.mp4"])]
    screen, rows = ["Xvfb", "-displayfd", "1", "-screen", "0", "2560x1440x24", "-noreset"], []
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as server:
        display = ":" + server.stdout.readline().strip()
        for scene, name, options in cases:
            suffix, codec, container = FORMATS[name]
            resize = f"-vf scale=1920:1080,setsar=1,setpts=N/30/TB -r 30 -frames 300 {codec}"
            clip = tools.footage(f"live-{scene}.{suffix}", CLIPS[scene], resize)
            with tempfile.TemporaryDirectory() as folder:
                rows.append(
                    (
                        scene,
                        name,
                        " ".join(options),
                        *_watch(clip, container, display, folder, options),
                    )
                )
        server.terminate()
    print_table(
        "Live 1080p30",
        ("Scene", "Format", "Options", "Result", "MB early on", "MB at the end", "MB at most"),
        rows,
    )
