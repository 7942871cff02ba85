import re
import stat
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecam.errors import UsageError
from livecam.watch.alerts import AlertRule
from livecam.watch.config import EXAMPLE, read_config
from tests.support import cli, refusal

GATE = '[cameras.gate]\nsource = "rtsp://farmer:secret@camera.invalid/live"\n'


def read(text, encoding="utf-8"):
    Path("farm").mkdir(exist_ok=True)
    Path("farm/farm.toml").write_text(text, encoding)
    return read_config(Path("farm/farm.toml"))


def test_without_a_file_an_example_is_written_whose_every_line_is_valid():
    assert "example" in cli("watch").stderr
    assert stat.S_IMODE(Path("farm.toml").stat().st_mode) == 0o600
    assert [one.name for one in read_config(Path("farm.toml")).cameras] == ["gate"]
    Path("farm").mkdir()
    Path("farm/fleet.model").touch()
    all_on = re.sub(r"^# (\S+ = .*[^.]$)", r"\1", EXAMPLE.read_text(), flags=re.MULTILINE)
    config = read(all_on.replace('password = ""', 'password = "long enough"'))
    assert (config.keep_seconds, config.keep_bytes) == (30 * 86_400, 100e9)
    assert config.cameras[0].areas.lines == {"gate": (0.5, 0, 0.5, 1)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_paths_are_relative_to_the_file_and_cameras_inherit_the_rule(encoding):
    second = '[cameras."Hof Süd"]\r\nsource = 0\r\nnotify_strangers_only = false\r\n'
    config = read(f'folder = "Żniwa"\nnotify_strangers_only = true\n{GATE}{second}', encoding)
    assert config.folder == Path("farm/Żniwa").resolve()
    assert (config.keep_seconds, config.keep_bytes, config.page.host) == (None, None, "127.0.0.1")
    assert {one.name: one.alerts for one in config.cameras} == {
        "gate": AlertRule(True),
        "Hof Süd": AlertRule(False),
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f'port = "8750"\n{GATE}', "port must be a whole number"),
        (f"port = true\n{GATE}", "port must be a whole number"),
        (f"keep_days = -1\n{GATE}", "keep_days must be a number above 0"),
        (f"keep_days = nan\n{GATE}", "keep_days must be a number above 0"),
        (f"keepdays = 3\n{GATE}", "keepdays is not a known key; did you mean keep_days?"),
        (f"{GATE}keep_days = 3", "cameras.gate.keep_days is not a known key"),
        (f'notify = ["nowhere://secret"]\n{GATE}', "notify must hold URLs of Apprise"),
        (f'model = "gone.model"\n{GATE}', "model must name something that exists"),
        (f'folder = "D:\\farm"\n{GATE}', "single quotes"),
        (f'folder = "C:\\Users"\n{GATE}', "single quotes"),
        (f"{GATE}lines.gate = [0.5, 0, 0.5]", "cameras.gate.lines.gate is wrong: the line gate"),
        (f"{GATE}zones.pit = [0, 0, 640, 480]", "cameras.gate.zones.pit is wrong"),
        (f"{GATE}lines = [0.5, 0, 0.5, 1]", "cameras.gate.lines must be given by name"),
        (f"{GATE}ignore = [[0, 0]]", "cameras.gate.ignore is wrong"),
        ("[cameras.gate]\n", "cameras.gate.source is missing"),
        ('[cameras.gate]\nsource = "farmer:secret@camera/live"', "cameras.gate.source must be"),
        ('[cameras]\nsource = "rtsp://secret"', "cameras must be sections"),
        ("", "cameras is missing"),
        (f"{GATE}source = 1\n", "line 3"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_no_password(text, said):
    with pytest.raises(UsageError, match=re.escape(said)) as caught:
        read(text)
    assert "secret" not in str(caught.value)


def test_another_encoding_is_named():
    with pytest.raises(UsageError, match="UTF-8"):
        read(GATE, "utf-16")


_VALUES = st.recursive(
    st.sampled_from(
        ["1", "-1.5", "true", '"x"', '""', "2026-08-01", "inf", "9" * 400, '"\\u0000"']
    ),
    lambda inner: (
        st.lists(inner, max_size=5).map(lambda x: f"[{', '.join(x)}]")
        | inner.map(lambda x: f"{{a = {x}}}")
    ),
)
_KEYS = sorted({*re.findall(r"^(?:# )?([\w.]+) = ", EXAMPLE.read_text(), re.MULTILINE), "size"})


@given(st.sampled_from(_KEYS), _VALUES, st.booleans())
def test_any_value_is_taken_or_refused_plainly(key, value, of_the_camera):
    line = f"{key} = {value}\n"
    with suppress(UsageError):
        assert read(GATE + line if of_the_camera else line + GATE).cameras[0].name == "gate"


def test_an_open_address_without_a_password_is_refused_before_anything_is_made():
    Path("farm.toml").write_text('host = "0.0.0.0"\n[cameras.gate]\nsource = 99')
    assert "needs a password" in refusal("watch", status=2)
    assert not Path("sightings").exists()
