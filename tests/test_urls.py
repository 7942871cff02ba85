import pickle
import sqlite3
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import livecam
from livecam.urls import Url, without_secrets
from tests.archive.footage import contents
from tests.sources import servers
from tests.support import PLAIN, cli, refusal

MARKS = st.text("@:/?#%&=+;! .\\", max_size=3)
# Any piece of a password that gets out has a Z in it.
PASSWORDS = st.builds("{}Zz{}Z9{}".format, MARKS, MARKS, MARKS)
HOSTS = st.sampled_from(["cam", "cam:554", "10.0.0.7", "yard.farm.example:8080", "[fe80::1]:80"])
PLACES = st.sampled_from(
    [
        "rtsp://admin:{password}@{host}/live",
        "rtsp://me@farm.example:{password}@{host}",
        "http://{host}/video?user=me@farm.example&pwd={password}",
        "http://{host}/video?pwd={password}&user=me@farm.example",
        "rtsp://{host}/user=admin_password={password}_channel=1",
    ]
)


@given(PLACES, HOSTS, PASSWORDS)
def test_no_text_form_holds_a_secret_and_the_host_is_the_true_one(place, host, password):
    url = Url.parse(place.format(host=host, password=password))
    assert url is None or (url.host == host and "Z" not in f"{url} {url!r}")


@given(HOSTS, PASSWORDS)
def test_a_password_arrives_as_typed_or_is_refused_and_always_if_it_is_encoded(host, password):
    typed = Url.parse(f"rtsp://admin:{password}@{host}/live")
    encoded = Url.parse(f"rtsp://admin:{quote(password, safe='')}@{host}/live")
    for url in filter(None, (typed, encoded)):
        parts = urlsplit(url.with_secrets())
        assert (unquote(parts.password), parts.path) == (password, "/live")
    assert encoded


@given(PLACES, HOSTS, PASSWORDS)
def test_a_url_within_a_message_is_cut_down(place, host, password):
    url = place.format(host=host, password=password.replace(" ", ""))
    for spelling in url, str(Path(url)):
        message = without_secrets(f"cannot open {spelling}: no way")
        assert "Z" not in message
        assert message.endswith(": no way")


@pytest.mark.parametrize("password", ["a#b", "a/b", "a?b", "100%", "a@b", "a b+c", "ż:ó"])
def test_a_camera_takes_a_password_as_typed(password, monkeypatch):
    monkeypatch.setattr(servers, "PASSWORD", password)
    with servers.mjpeg_camera() as server, livecam.open_source(server.url) as source:
        assert next(source).image.shape == (64, 128, 3)


def test_an_unclear_address_says_how_to_write_it():
    line = refusal("rtsp://admin:p@ss/word@127.0.0.1:1/live", *PLAIN, status=2)
    assert "%40" in line
    assert "ss" not in line.split()


@pytest.mark.parametrize(
    "command",
    [("scan", "-o", "out"), ("quantize", "--json", "-o", "out"), ("tray", "count", "--json")],
)
def test_a_command_for_files_refuses_a_url_without_repeating_it(command):
    done = cli(*command, "http://farmer:hunter2@127.0.0.1:1/video?pwd=hunter2", status=1)
    assert "only `livecam run`" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert not Path("out").exists()


def test_an_error_and_its_causes_hold_no_password():
    with pytest.raises(livecam.SourceError) as caught:
        livecam.identify("http://farmer:hunter2@127.0.0.1:1/a.jpg")
    assert b"hunter2" not in pickle.dumps((caught.value, caught.value.__context__))


def test_recorded_sightings_hold_no_password_from_the_query():
    with servers.mjpeg_camera() as server:
        url = f"{server.url}?user=me@farm.example&pwd={servers.PASSWORD}"
        cli(url, "--no-window", "--duration", 0.5, "--record-sightings", "out")
    stored = b"".join([*contents("out").values(), Path("out/scan.sqlite").read_bytes()])
    assert b"http://127.0.0.1" in stored
    assert b"hunter2" not in stored


def test_what_0_2_0_stored_is_scrubbed():
    Path("out").mkdir()
    old = Path(__file__).parent / "archive/format-1-day.sqlite"
    Path("out/scan.sqlite").write_bytes(old.read_bytes())
    with sqlite3.connect("out/scan.sqlite") as database:
        change = "UPDATE videos SET record = json_set(record, '$.path', ?, '$.root', NULL)"
        database.execute(change, ["http://farm.example&pwd=hunter2"])
        failed = "'$.path', '/home/http:/a:hunter2@cam', '$.root', '/home', '$.key', ''"
        copy = f"SELECT 'bad', json_set(record, {failed}) FROM videos LIMIT 1"
        database.execute(f"INSERT INTO videos {copy}")
    database.close()
    assert livecam.correct("out", 1, name="Ours").file == "http://…"
    stored = b"".join([*contents("out").values(), Path("out/scan.sqlite").read_bytes()])
    assert b"hunter2" not in stored
