"""Running `watch` and `serve` as their users do, with receivers and cameras on loopback."""

import base64
import json
import re
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlencode

from tests.sources.servers import PASSWORD, serving
from tests.support import COMMAND, program, wait_for


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def text(self):
        return self.body.decode()


@dataclass
class Service:
    process: subprocess.Popen
    log: Path
    port: int

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            connection.request("GET" if body is None else "POST", path, body, named)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())
        finally:
            connection.close()

    def post(self, path, headers=None, **fields):
        return self.ask(path, urlencode(fields, True), **{"Origin": self.address} | (headers or {}))

    def cameras(self):
        return json.loads(self.ask("/state").body)["cameras"]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0


@contextmanager
def started(*arguments, environment=None, ready="The page is open"):
    log = Path(f"service-{time.monotonic_ns()}.log").resolve()
    with (
        log.open("w") as file,
        subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=file, env=environment) as child,
    ):
        try:
            wait_for(lambda: ready in log.read_text() or child.poll() is not None, 180)
            assert child.poll() is None, log.read_text()
            yield Service(child, log, int(re.search(r"open at \S+:(\d+)", log.read_text())[1]))
        finally:
            child.kill()
    assert "Traceback" not in log.read_text(), log.read_text()
    assert PASSWORD not in log.read_text()


def watching(settings):
    Path("farm.toml").write_text(f'folder = "out"\nport = 0\n{settings}', "utf-8")
    return started("watch", "farm.toml", ready="Watching")


def rows():
    path = Path("out/sightings.json")
    return json.loads(path.read_text()) if path.exists() else []


class _Webhook(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = self.server.failures > 0
        self.server.failures -= 1
        time.sleep(self.server.delay)
        if not is_down:
            stills = [base64.b64decode(one["base64"]) for one in alert["attachments"]]
            self.server.alerts.append(alert | {"stills": stills})
        self.send_response(503 if is_down else 200)
        self.end_headers()


@contextmanager
def webhook(failures=0, delay=0):
    with serving(_Webhook) as server:
        server.alerts, server.failures, server.delay = [], failures, delay
        server.url = f"json://farmer:{PASSWORD}@127.0.0.1:{server.server_port}/alerts"
        yield server


class _Film(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if not self.server.is_up.is_set():
            self.send_error(503)
            return
        self.send_response(200)
        self.end_headers()
        with subprocess.Popen(self.server.command, stdout=subprocess.PIPE) as sender:
            with suppress(OSError):
                while self.server.is_up.is_set() and (data := sender.stdout.read1()):
                    self.wfile.write(data)
            sender.kill()
        if self.server.plays_once:
            self.server.is_up.clear()


@contextmanager
def camera(film, encoding="-c copy -f mpegts", loops=0):
    """It is down until `is_up` is set. Then it sends the film in real time, and goes down again."""
    arguments = f"-v error -re -stream_loop {loops} -i {Path(film).resolve()} {encoding} -"
    with serving(_Film) as server:
        server.command = [program("ffmpeg"), *arguments.split()]
        server.is_up, server.plays_once = threading.Event(), loops == 0
        server.url = f"http://farmer:{PASSWORD}@127.0.0.1:{server.server_port}/{PASSWORD}"
        try:
            yield server
        finally:
            server.is_up.clear()
