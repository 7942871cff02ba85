"""`watch`, from the cameras to the folder."""

import csv
import json
import os
import time
from datetime import datetime
from pathlib import Path

from pytest import approx

import livecam
from livecam.imaging.images import decoded_jpeg
from tests.archive.footage import crossing, film, yard
from tests.sources.servers import PASSWORD, rtsp_camera
from tests.support import cli, decoded, ffmpeg, probe, refusal, squared_error, wait_for
from tests.watch.farm import camera, rows, watching, webhook

LINE = "lines.gate = [0.5, 0, 0.5, 1]\n"
BACK = "claas", (1, 1200), (7, -240)


def table(name):
    with open(f"out/{name}.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def frame_digests(path):
    lines = ffmpeg("-i", path, "-map", "0:v", "-vsync", "passthrough", "-f", "framemd5", "-")
    return [line.split()[-1] for line in lines.splitlines() if not line.startswith(b"#")]


def test_cameras_that_come_late_fail_or_never_come_do_not_touch_each_other():
    film("silent.mp4", yard(22, crossing("john-deere", 12, 16)), "-preset veryfast -bf 2")
    ffmpeg("-i silent.mp4 -f lavfi -i sine -c:v copy -shortest gate.mp4")
    film("yard.mp4", yard(11, BACK))
    with (
        camera("gate.mp4") as gate,
        camera("yard.mp4", "-q:v 3 -f mpjpeg") as second,
        camera("yard.mp4") as absent,
        webhook(failures=2) as receiver,
        watching(
            f'notify = ["{receiver.url}"]\n[cameras.gate]\nsource = "{gate.url}"\n{LINE}'
            f'[cameras."<b>=yard"]\nsource = "{second.url}"\n{LINE}'
            f'[cameras.lane]\nsource = "{absent.url}"\n'
        ) as service,
    ):
        assert all(state.startswith("No picture") for state in service.cameras())
        began = time.time()
        gate.is_up.set()
        second.is_up.set()
        wait_for(lambda: service.cameras()[0].startswith("Watching"))
        assert decoded_jpeg(service.ask("/pictures/0.jpg").body).shape == (270, 480, 3)
        wait_for(lambda: len(rows()) == len(receiver.alerts) == 2 and not gate.is_up.is_set(), 120)
        for path in "/", "/live", "/areas", "/state":
            text = service.ask(path).text
            assert not any(x in text for x in (PASSWORD, str(absent.server_port), "<b>=yard"))
        service.stop()
    claas, deere = sorted(rows(), key=lambda row: row["brand"])
    assert (claas["camera"], deere["camera"], deere["brand"]) == ("<b>=yard", "gate", "john-deere")
    assert datetime.fromisoformat(deere["clock_start"]).timestamp() - began == approx(20, abs=10)
    assert {(x["camera"], x["in"], x["out"]) for x in table("days")} == {
        ("gate", "1", "0"),
        ("<b>=yard", "0", "1"),
    }
    assert sorted(one["title"] for one in receiver.alerts) == [
        "<b>=yard: Claas",
        "gate: John Deere",
    ]
    for alert in receiver.alerts:
        assert livecam.identify(decoded_jpeg(alert["stills"][0]))[0].label in alert["message"]

    copied, encoded = f"out/{deere['clip']}", f"out/{claas['clip']}"
    # The last frames may lack those that come between them.
    assert b" ".join(frame_digests(copied)[:-3]) in b" ".join(frame_digests("gate.mp4"))
    assert 10 <= float(probe(copied)["duration"]) <= 16
    assert float(probe(copied, "a")["duration"]) == approx(float(probe(copied)["duration"]), abs=1)
    assert deere["clock_start"][11:19].encode() in ffmpeg("-i", copied, "-f", "srt", "-")
    assert probe(encoded)["codec_name"] == "h264"
    last, empty = decoded(encoded)[-1], yard(0.1)[0]
    assert squared_error(last[60:], empty[60:]) < 150 < squared_error(last[:30], empty[:30])
    stored = b"".join(path.read_bytes() for path in Path("out").glob("*.*"))
    assert PASSWORD.encode() not in stored


def test_after_a_kill_little_is_lost_and_it_goes_on_in_the_same_folder():
    film("yard.mp4", yard(60, ("john-deere", (0, 200), (60, 760))))
    with rtsp_camera(recording=str(Path("yard.mp4").resolve())) as port:
        settings = f'[cameras.gate]\nsource = "rtsp://127.0.0.1:{port}/yard"'
        with watching(settings) as service:
            wait_for(lambda: rows() and rows()[0]["duration"] > 12)
            assert "in use" in refusal("scan", "yard.mp4", "-o", "out")
            cli("correct", "out", "1", "--name", "Ours")
            service.process.kill()
        with watching(settings) as service:
            wait_for(lambda: len(rows()) == 2)
            service.stop()
    first, second = rows()
    assert (first["label"], second["label"]) == ("Ours", "John Deere")
    assert first["duration"] > 12
    assert len(frame_digests(f"out/{first['clip']}")) / 10 > first["duration"] - 5


def test_on_a_full_disk_rows_and_alerts_go_on_and_a_silent_camera_is_told():
    film("yard.mp4", yard(10, BACK))
    with camera("yard.mp4") as gate, webhook() as receiver:
        settings = f'notify = "{receiver.url}"\nfree_gb = 1e9\nsilent_minutes = 0.1\n'
        with watching(f'{settings}[cameras.gate]\nsource = "{gate.url}"') as service:
            wait_for(lambda: len(receiver.alerts) == 2)
            gate.is_up.set()
            wait_for(lambda: len(receiver.alerts) == 5 and rows())
            assert "nearly full" in service.ask("/").text
    assert sorted(alert["title"] for alert in receiver.alerts) == [
        "The disk is nearly full",
        "gate is back",
        "gate is silent",
        "gate is silent",
        "gate: Claas",
    ]
    assert PASSWORD not in json.dumps([alert["message"] for alert in receiver.alerts])
    assert [(row["brand"], row["clip"]) for row in rows()] == [("claas", None)]
    assert Path("out", rows()[0]["still"]).exists()
    assert not os.listdir("out/clips")


def test_what_the_page_teaches_names_the_next_visit_and_spares_it_the_alert():
    film("ours.mp4", yard(9, crossing("john-deere", 2, 6)))
    film("both.mp4", yard(17, crossing("john-deere", 2, 6), crossing("claas", 10, 14)))
    with camera("ours.mp4") as first, camera("both.mp4") as second, webhook() as receiver:
        settings = f'notify = "{receiver.url}"\nnotify_strangers_only = true\n'
        settings += 'brands = ["john-deere", "claas"]\n'
        cameras = f'[cameras.a]\nsource = "{first.url}"\n[cameras.b]\nsource = "{second.url}"'
        with watching(settings + cameras) as service:
            first.is_up.set()
            wait_for(lambda: rows() and not first.is_up.is_set())
            service.post("/sightings/1", action="rename", name="Old Green")
            service.post("/teach")
            wait_for(lambda: "now know Old Green" in service.ask("/state").text, 180)
            second.is_up.set()
            wait_for(lambda: len(rows()) == 3 and len(receiver.alerts) >= 2)
            service.stop()
    assert [row["label"] for row in rows()] == ["Old Green", "Old Green", "Claas"]
    assert [alert["title"] for alert in receiver.alerts] == ["a: John Deere", "b: Claas"]


def test_areas_from_the_page_stay_until_those_in_the_file_change():
    film("yard.mp4", yard(9, crossing("john-deere", 2, 6)))
    settings = '[cameras.gate]\nsource = "yard.mp4"\n'
    with watching(settings + LINE) as service:
        wait_for(lambda: "ended" in service.cameras()[0] and rows() and table("crossings"))
        service.post("/areas", camera="gate", kind="line", name="drawn", points="0.4,1,0.4,0")
        assert [(x["line"], x["direction"]) for x in table("crossings")] == [("drawn", "out")]
    for line, name in (LINE, "drawn"), (LINE.replace("gate", "new"), "new"):
        with watching(settings + line) as service:
            service.stop()
        assert table("crossings")[0]["line"] == name
