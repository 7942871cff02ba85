"""livecam within someone else's program."""

import gc
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import livecam
from tests.sources.servers import mjpeg_camera
from tests.support import SAMPLES, numbered_clip, wait_for
from tests.tray.trays import class_folders

HOST = """
import logging, os, signal, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import cv2, matplotlib, numba, numpy as np, pandas, threadpoolctl
import matplotlib.figure, PIL.ImageFile, scipy.stats, sklearn.cluster, sklearn.neural_network

def state():
    return {
        "warnings": list(warnings.filters),
        "environment": {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"},
        "logging": (logging.root.level, list(logging.root.handlers)),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "opencv": (cv2.getNumThreads(), cv2.utils.logging.getLogLevel()),
        "numpy": (np.geterr(), np.random.get_state()[1].tolist()),
        "blas": sorted({pool["num_threads"] for pool in threadpoolctl.threadpool_info()}),
        "plots": repr(matplotlib.rcParams),
        "pillow": PIL.ImageFile.LOAD_TRUNCATED_IMAGES,
    }

before = state()
import livecam
jobs = [
    lambda n: list(livecam.tray.count_files("beans")),
    lambda n: livecam.tray.train("beans", f"{n}.model", folds=2),
    lambda n: livecam.tray.group("beans", f"groups{n}"),
    lambda n: livecam.quantize_files("beans", f"small{n}"),
    lambda n: livecam.identify(sys.argv[1]),
]
with ThreadPoolExecutor(2) as pool:
    for job in jobs:
        list(pool.map(job, range(2)))
changed = {name: (before[name], now) for name, now in state().items() if now != before[name]}
assert not changed, changed

generated = {}
exec("def double(x): return 2 * x", generated)
assert numba.njit(generated["double"])(4) == 8
"""


def test_the_hosts_settings_are_as_they_were():
    class_folders()
    Path("host.py").write_text(HOST)
    command = [sys.executable, "host.py", SAMPLES / "claas.jpg"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("opener", [livecam.open_source, livecam.process])
def test_a_loop_that_is_left_by_break_leaves_no_thread_and_no_open_file(opener):
    def own_threads():
        names = (thread.name for thread in threading.enumerate())
        return sum(name.startswith("livecam-") and "kernel" not in name for name in names)

    gc.collect()
    threads = own_threads()
    with mjpeg_camera() as server:
        for location in numbered_clip(frames=250), server.url:
            for _ in opener(location):
                break
        wait_for(lambda: own_threads() <= threads, 20)
    if sys.platform == "linux":
        gc.collect()
        files = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
        assert os.path.realpath("numbered.mp4") not in files
