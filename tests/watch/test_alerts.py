import socket
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pytest import approx

from livecam.machines.areas import Areas
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.options import PipelineOptions
from livecam.pipeline import Pipeline
from livecam.watch import alerts
from livecam.watch.alerts import AlertRule, SightingAlerts
from livecam.watch.notifier import Alert, Notifier
from scripts.footage import season
from tests.support import program, wait_for
from tests.watch.farm import webhook

ROAD = Areas(ignore=[(0, 0, 1, 0.4)], zones={"pit": (0.7, 0.5, 1, 1)})


def alerts_for(monkeypatch, rule=None, areas=ROAD, altered=lambda _, machine: machine):
    """The titles, and the seconds after the start of each of three visits at which they came."""
    sent = []
    tracker = season.Script()
    monkeypatch.setattr(alerts, "monotonic", lambda: frame.time)
    notifier = Notifier([])
    notifier.send = lambda alert: sent.append((alert.title, frame.time % 100))
    visits, tracks = SightingAlerts("gate", rule or AlertRule(), notifier), TrackRecorder()
    with Pipeline.with_tracker(PipelineOptions(style="plain"), tracker) as pipeline:
        pipeline.use_areas(areas)
        for frame, machines in season.frames(300, every=100):
            tracker.machines = list(filter(None, (altered(frame.time % 100, x) for x in machines)))
            result = pipeline.step(replace(frame, clock=datetime.now()))
            tracks.add(frame, tracker.machines)
            visits.update(result, tracks, 0.0)
    return sent


def test_each_visit_has_one_alert_soon_and_an_ignored_machine_none(monkeypatch):
    assert alerts_for(monkeypatch) == [
        (f"gate: {name}", approx(1, abs=0.5)) for name in ("Claas", "Deutz-Fahr", "Fendt")
    ]


def test_a_machine_that_is_lost_for_a_moment_has_no_second_alert(monkeypatch):
    def hidden(time, machine):
        if machine.id and time > 2:
            return replace(machine, id=machine.id + 50) if time > 3 else None
        return machine

    assert len(alerts_for(monkeypatch, altered=hidden)) == 3


def test_a_flicker_has_none_and_a_machine_without_a_name_has_one_in_time(monkeypatch):
    def unnamed(time, machine):
        if machine.id == 1 and time > 0:
            return None
        return replace(machine, brand=None, make=None, track=replace(machine.track, detections=1))

    assert alerts_for(monkeypatch, altered=unnamed) == [("gate: Unknown tractor", 3)] * 2


def test_only_strangers(monkeypatch):
    def taught(time, machine):
        return replace(machine, brand="Ours") if machine.id == 2 and time >= 2 else machine

    sent = alerts_for(monkeypatch, AlertRule(strangers_only=True), altered=taught)
    assert sent == [("gate: Claas", 3), ("gate: Fendt", 3)]


def test_only_one_zone(monkeypatch):
    assert [time for _, time in alerts_for(monkeypatch, AlertRule(zone="pit"))] == approx(
        [6, 1, 6], abs=0.5
    )


def test_a_receiver_that_is_down_or_slow_gets_each_alert_once_and_delays_no_other():
    with webhook(failures=2) as down, webhook(delay=5) as slow, webhook() as good:
        notifier = Notifier([down.url, slow.url, good.url])
        for title in "first", "second":
            notifier.send(Alert(title, r"<i>\n*", b"a still"))
        wait_for(lambda: len(good.alerts) == 2 and notifier.problems)
        assert not slow.alerts
        wait_for(lambda: len(down.alerts) == len(slow.alerts) == 2)
        notifier.close()
    assert not notifier.problems
    for receiver in down, slow, good:
        got = [(one["title"], one["message"], one["stills"]) for one in receiver.alerts]
        assert got == [(title, r"<i>\n*", [b"a still"]) for title in ("first", "second")]


def test_an_alert_waits_for_a_broker_that_starts_late():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    Path("broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    broker = (
        program("mosquitto") if not Path("/usr/sbin/mosquitto").exists() else "/usr/sbin/mosquitto"
    )
    with closing(Notifier([f"mqtt://127.0.0.1:{port}/farm/gate?retain=yes&qos=1"])) as notifier:
        notifier.send(Alert("gate: Fendt", "Fendt came to gate.", b"a still"))
        wait_for(lambda: notifier.problems)
        with subprocess.Popen([broker, "-c", "broker.conf"], stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(lambda: not notifier.problems)
                listen = f"-h 127.0.0.1 -p {port} -t farm/gate -C 1 -W 30".split()
                heard = subprocess.check_output([program("mosquitto_sub"), *listen], text=True)
            finally:
                server.kill()
    assert "Fendt came to gate." in heard
