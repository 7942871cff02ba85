"""Each option is declared once, and type checkers, `help()` and the commands all know it."""

import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest

import livecam
from livecam import options
from livecam.options.declaring import Range

CALLS = [
    (livecam.Quantizer, options.PaletteOptions),
    (livecam.quantize, options.PaletteOptions),
    (livecam.open_source, options.SourceOptions),
    (livecam.identify, options.DetectorOptions),
    (livecam.process, options.ProcessOptions),
    (livecam.Pipeline, options.PipelineOptions),
    (livecam.draw, options.DrawOptions),
    (livecam.ClipWriter, options.OutputOptions),
    (livecam.reel, options.ReelOptions),
    (livecam.scan, options.ScanOptions),
    (livecam.quantize_files, options.ConvertOptions),
    (livecam.study, options.StudyOptions),
    (livecam.teach, options.TeachOptions),
    (livecam.tray.count, options.TrayOptions),
    (livecam.tray.count_files, options.CountOptions),
    (livecam.tray.group, options.GroupOptions),
    (livecam.tray.train, options.TrainOptions),
    (livecam.tray.evaluate, options.EvaluateOptions),
]
PUBLIC = [getattr(home, name) for home in (livecam, livecam.tray) for name in home.__all__]
CLASSES = livecam.Quantizer, livecam.PcaCompressor, livecam.Pipeline, livecam.ClipWriter
FUNCTIONS = [*filter(inspect.isfunction, PUBLIC), *CLASSES]
RANGES = [
    (name, declaration.check)
    for name, declaration in options.RunOptions.declarations().items()
    if isinstance(declaration.check, Range)
]


@pytest.mark.parametrize(("call", "group"), CALLS)
def test_the_keywords_of_a_call_are_its_options(call, group):
    parameters = inspect.signature(call).parameters
    (keywords,) = get_args(parameters["keywords"].annotation)
    declared = get_type_hints(group)
    assert get_type_hints(keywords) == {x: declared[x] for x in declared if x not in parameters}
    assert all(f"    {name}: " in call.__doc__ for name in declared)


@pytest.mark.parametrize("call", FUNCTIONS)
def test_help_explains_every_parameter(call):
    names = inspect.signature(call).parameters.keys() - {"keywords"}
    assert [name for name in names if f"    {name}: " not in call.__doc__] == []


def test_a_type_checker_finds_a_wrong_name_and_a_wrong_type():
    lines = (
        "process(colors=5)",
        "process(colours=5)",
        "Quantizer(max_iter='5')",
        "tray.count('', x=1)",
    )
    Path("user.py").write_text("import livecam\n" + "".join(f"livecam.{x}\n" for x in lines))
    Path("mypy.ini").write_text(
        f"[mypy]\nmypy_path = {Path(livecam.__file__).parents[1]}\nfollow_imports = silent\n"
        "no_site_packages = True\n"
    )
    done = subprocess.run([sys.executable, "-m", "mypy", "user.py"], capture_output=True, text=True)
    faulted = [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line]
    assert faulted == ["3", "4", "5"], done.stdout


def test_a_wrong_name_is_refused_when_it_runs():
    with pytest.raises(livecam.UsageError, match=r"process\(\) has no option 'colours'"):
        next(livecam.process("absent.mp4", colours=5))


@pytest.mark.parametrize(("name", "limits"), RANGES)
def test_a_number_is_taken_up_to_its_limits_and_no_further(name, limits):
    for value in limits.low, limits.high, np.array(limits.high)[()]:
        assert getattr(options.RunOptions(**{name: value}), name) == value
    for value in limits.low - 1, limits.high + 1, float("nan"), "3":
        with pytest.raises(livecam.UsageError, match=f"must be a (whole )?number {limits}"):
            options.RunOptions(**{name: value})


def test_brands_can_be_read_twice_however_they_are_given():
    for brands in "fendt,claas,", iter(["fendt", "claas"]):
        assert options.DetectorOptions(brands=brands).brands == ("fendt", "claas")
