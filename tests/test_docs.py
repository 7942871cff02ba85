import re
from pathlib import Path

import livecam
from tests.support import SAMPLES

DOCS = Path(__file__).parents[1] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_python_example_runs(capsys):
    exec(example("python.md", "python").replace('"samples/', f'"{SAMPLES.as_posix()}/'), {})
    printed = capsys.readouterr().out
    assert "Fendt" in printed
    assert "['john-deere']" in printed


def test_the_livery_example_is_accepted():
    Path("more.toml").write_text(example("machines.md", "toml"))
    (machine,) = livecam.identify(
        SAMPLES / "fendt.jpg", liveries="more.toml", brands="fendt,Plum Works"
    )
    assert machine.brand == "fendt"
