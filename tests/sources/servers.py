"""Real servers on loopback, and a stand-in for a camera."""

import base64
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest

from livecam.sources.camera import Camera
from tests.support import numbered

PASSWORD = "hunter2-secret"


@contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Mjpeg(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        wanted = "Basic " + base64.b64encode(f"farmer:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != wanted:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="yard"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while self.server.state != "down":
                if self.server.state == "up":
                    self.server.sent += 1
                    jpeg = cv2.imencode(".jpg", numbered(self.server.sent))[1].tobytes()
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                    self.wfile.write(head.encode() + b"\r\n\r\n" + jpeg + b"\r\n")
                time.sleep(1 / 15)


@contextmanager
def mjpeg_camera(tls=None):
    """Numbered frames at 15 a second. Set `state` to "stalled", "down" or "up"."""
    with serving(_Mjpeg, tls) as server:
        server.state, server.sent = "up", 0
        scheme = "https" if tls else "http"
        server.url = f"{scheme}://farmer:{PASSWORD}@127.0.0.1:{server.server_port}/video"
        try:
            yield server
        finally:
            server.state = "down"


class RangeHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        content = Path(self.translate_path(self.path)).read_bytes()
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        first, last = int(first), int(last or len(content) - 1)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(content[first : last + 1])


@contextmanager
def transport_stream(path, seconds):
    """Sends a file in real time, again for each who asks, and then keeps silent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            content, step = path.read_bytes(), 188 * 4
            with suppress(OSError):
                for start in range(0, len(content), step):
                    self.wfile.write(content[start : start + step])
                    time.sleep(seconds * step / len(content))
                ended.wait()

    ended = threading.Event()
    with serving(Handler) as server:
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            ended.set()


@contextmanager
def file_server(folder):
    with serving(partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        yield f"http://127.0.0.1:{server.server_port}"


_RTSP_SERVER = """
import sys, gi
gi.require_version("Gst", "1.0"); gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer
Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
media = GstRtspServer.RTSPMediaFactory()
media.set_protocols(GstRtsp.RTSPLowerTrans.TCP)  # TCP alone, which binds no further port.
media.set_launch(
    "( videotestsrc is-live=1 pattern=ball ! video/x-raw,format=I420,width=320,height=240,"
    "framerate=20/1 ! x264enc tune=zerolatency key-int-max=10 ! rtph264pay name=pay0 pt=96 "
    "audiotestsrc is-live=1 ! mulawenc ! rtppcmupay name=pay1 )"
)
if sys.argv[3]:
    media.set_launch(f"( filesrc location={sys.argv[3]} ! qtdemux ! rtph264pay name=pay0 pt=96 )")
if sys.argv[2]:
    auth, token = GstRtspServer.RTSPAuth(), GstRtspServer.RTSPToken()
    auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(sys.argv[2]))
    token.set_string("media.factory.role", "anyone")
    auth.set_default_token(token)
    server.set_auth(auth)
    rights = "anyone,media.factory.access=true,media.factory.construct=true"
    media.add_role_from_structure(Gst.Structure.new_from_string(rights))
server.get_mount_points().add_factory("/yard", media)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
"""


@contextmanager
def rtsp_camera(port=0, certificate="", recording=""):
    """GStreamer's RTSP server, with H.264 and mu-law sound. Yields its port."""
    if sys.platform != "linux":
        pytest.skip("needs GStreamer's RTSP server")
    command = ["/usr/bin/python3", "-c", _RTSP_SERVER, str(port), certificate, recording]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline() or pytest.skip("needs GStreamer's RTSP server"))
        finally:
            server.kill()


class Cameras:
    """As on Windows and macOS, a camera's number is its place in the list."""

    def __init__(self, plugged):
        self.plugged, self.busy = plugged, False
        self.opened, self.requests, self.times_listed = [], [], 0

    def listed(self):
        self.times_listed += 1
        return [
            Camera(n, name, port) for n, (port, name) in enumerate(sorted(self.plugged.items()))
        ]

    def capture(self, number, backend):
        self.opened.append(sorted(self.plugged)[number])
        return _Capture(self, self.opened[-1])


class _Capture:
    """Behaves as `cv2.VideoCapture` is documented to: a mode is a request, a failed read False."""

    def __init__(self, cameras, port):
        self.cameras, self.port, self.count = cameras, port, 0

    def isOpened(self):
        return self.port is not None

    def set(self, key, value):
        self.cameras.requests.append((key, value))
        return True

    def get(self, key):
        return {cv2.CAP_PROP_FPS: 50.0}[key]

    def read(self):
        time.sleep(0.02)
        working = self.port in self.cameras.plugged and not self.cameras.busy
        self.count += 1
        return (True, numbered(self.count)) if working else (False, None)

    def release(self):
        self.port = None
