"""Makes the manual's pictures from our own samples. The pages need Chromium on the path."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

import livecam

ROOT = Path(__file__).parents[2]
SAMPLES, DOCS = ROOT / "samples", ROOT / "docs"
LIVECAM = [sys.executable, "-m", "livecam"]
PORT = 8759


def save(name: str, *images: np.ndarray) -> None:
    """Side by side, and in 256 colours to keep the repository small."""
    cv2.imwrite("whole.png", np.hstack(images))
    livecam.quantize_files("whole.png", DOCS / name, colors=256, force=True)


def result_of(name: str, **options) -> livecam.FrameResult:
    return next(livecam.process(SAMPLES / name, **options))


def stills() -> None:
    poster, plain = (result_of("john-deere.jpg", style=style) for style in ("poster", "plain"))
    views = (poster, "original"), (poster, "quantized"), (plain, "quantized")
    save(
        "styles.png",
        *(livecam.draw(one, view=view, no_hud=True, output_size=400) for one, view in views),
    )
    save("split.png", livecam.draw(result_of("claas.jpg"), view="split", output_size=1400))
    save("names.png", livecam.draw(result_of("two-machines.jpg"), view="original", hud="names"))
    small = cv2.resize(cv2.imread(SAMPLES / "fendt.jpg"), (400, 225), interpolation=cv2.INTER_AREA)
    save("colours.png", *(livecam.quantize(small, colors).image for colors in (3, 6, 16)))


def animation() -> None:
    run = [*LIVECAM, "demo", "--no-window", "--duration", "8", "-o", "demo.mp4"]
    subprocess.run([*run, "--output-size", "640"], check=True)
    livecam.quantize_files("demo.mp4", DOCS / "demo.gif", colors=48, fps=10, force=True)


def pages() -> None:
    os.mkdir("gate")
    shutil.copy(SAMPLES / "field.mp4", "gate/20260814_063000.mp4")
    livecam.scan(".", "seen", clips=True, lines={"gate": [0.5, 0.4, 0.5, 1]})
    serve = [*LIVECAM, "serve", "seen", "--port", str(PORT)]
    with subprocess.Popen(serve, stderr=subprocess.PIPE) as server, sync_playwright() as driver:
        try:
            server.stderr.readline()
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))

            def shot(address: str, width: int, height: int) -> np.ndarray:
                page = browser.new_page(viewport={"width": width, "height": height})
                page.goto(address, wait_until="networkidle")
                page.screenshot(path="shot.png")
                return np.pad(cv2.imread("shot.png"), ((4, 4), (4, 4), (0, 0)), constant_values=200)

            site = f"http://127.0.0.1:{PORT}"
            save("report.png", shot(Path("seen/report.html").absolute().as_uri(), 1100, 1060))
            save("page.png", shot(site, 1100, 760))
            save("phone.png", shot(site, 390, 760), shot(f"{site}/areas", 390, 760))
        finally:
            server.terminate()


if __name__ == "__main__":
    for make in stills, animation, pages:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            make()
