"""`quantize` beside libimagequant, pngquant and ffmpeg's palette filters; and `study`."""

import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.options import Method
from scripts.benchmark import peers, tools
from scripts.benchmark.quantize import error
from scripts.reference import data_folder

KODAK = sorted((data_folder() / "kodak").glob("*.png"))
GIF_CLIPS = "farm/clips/tractor_on_green_field.mp4", "video/signer_webcam.mkv"


def _kodak() -> None:
    images, rows = [cv2.imread(str(path)) for path in KODAK], []
    for colors in (8, 16, 64, 256):
        methods = (
            lambda image, k=colors: livecam.quantize(image, k).image,
            peers.libimagequant(colors),
        )
        mine, theirs = (np.array([error(x, method(x)) for x in images]) for method in methods)
        times = [
            np.mean([tools.best_milliseconds(m, x, repeats=2) for x in images]) for m in methods
        ]
        gaps = f"{(mine / theirs).mean() - 1:+.1%}", f"{(mine / theirs).max() - 1:+.1%}"
        rows.append((colors, *gaps, *(f"{t:.1f}" for t in times), f"{times[1] / times[0]:.1f}x"))
    print_table(
        "Kodak against libimagequant", ("k", "Error", "Worst", "ms", "Its ms", "Lead"), rows
    )
    rows = [
        (method, *(_method_cell(images[:4], method, k) for k in (7, 64, 256))) for method in Method
    ]
    print_table("Methods on Kodak", ("Method", "k=7", "k=64", "k=256"), rows)


def _method_cell(images: list, method: Method, colors: int) -> str:
    def quantized(image):
        return livecam.quantize(image, colors, method=method).image

    taken = np.mean([tools.best_milliseconds(quantized, image, repeats=2) for image in images])
    return f"{np.mean([cv2.PSNR(x, quantized(x)) for x in images]):.1f} dB, {taken:.0f} ms"


def _folder(work: Path) -> None:
    (work / "in").mkdir()
    files = [shutil.copy(path, work / f"in/{n}-{path.name}") for path in KODAK for n in range(10)]
    rows = []
    for colors in (16, 256):
        ours = [
            *tools.LIVECAM,
            "quantize",
            work / "in",
            "-o",
            work / "out",
            "-k",
            str(colors),
            "--force",
        ]
        pngquant = f"ls {work}/in/*.png | xargs -P 2 -n 30 pngquant --nofs -f --ext .q {colors}"
        rates = [len(files) / tools.seconds(c) for c in (ours, ["sh", "-c", pngquant])]
        sizes = [sum(p.stat().st_size for p in work.glob(kind)) for kind in ("out/*", "in/*.q")]
        rows.append((colors, *(f"{rate:.1f}" for rate in rates), f"{sizes[0] / sizes[1] - 1:+.1%}"))
    print_table("Files a second, 120 Kodak PNGs", ("k", "livecam", "pngquant", "Our size"), rows)


def _gif_row(name: str, colors: int, work: Path) -> tuple:
    clip = tools.footage(
        f"gif-{Path(name).stem}.mkv",
        name,
        "-vf scale=480:-2,setsar=1 -r 25 -c:v ffv1 -pix_fmt bgr0",
    )
    graph = f"split[a][b];[a]palettegen={min(colors + 1, 256)}[p];[b][p]paletteuse=none"
    commands = (
        [*tools.LIVECAM, "quantize", clip, "-k", str(colors), "--force", "-o"],
        [*tools.FFMPEG, "-i", clip, "-filter_complex", graph],
    )
    cells, originals = [], np.vstack(tools.frames(clip, 999))
    for command in commands:
        seconds = tools.seconds([*command, work / "a.gif"])
        quality = cv2.PSNR(originals, np.vstack(tools.frames(work / "a.gif", 999)))
        cells.append(
            f"{(work / 'a.gif').stat().st_size / 1e6:.2f} MB, {quality:.1f} dB, {seconds:.1f} s"
        )
    return Path(name).stem, colors, *cells


def _large_photo(work: Path) -> None:
    photo = work / "large.jpg"
    cv2.imwrite(str(photo), np.tile(cv2.imread(str(KODAK[2])), (6, 6, 1))[:3000, :4000])
    for command in (
        ["study", photo, "-o", work / "a.html"],
        ["quantize", photo, "-o", work / "a.png"],
    ):
        print(f"{command[0]} on 12 megapixels: {tools.seconds([*tools.LIVECAM, *command]):.1f} s")


def measure() -> None:
    _kodak()
    with tempfile.TemporaryDirectory() as folder:
        _folder(Path(folder))
        rows = [_gif_row(name, colors, Path(folder)) for name in GIF_CLIPS for colors in (16, 255)]
        print_table("GIF, 480 pixels wide", ("Clip", "k", "livecam", "ffmpeg"), rows)
        _large_photo(Path(folder))
