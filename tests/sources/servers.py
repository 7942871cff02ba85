"""Real servers on loopback, and a stand-in for a camera."""

import base64
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from tests.support import numbered

PASSWORD = "hunter2-secret"


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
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
def mjpeg_camera():
    """Numbered frames at 15 a second. Set `state` to "stalled", "down" or "up"."""
    with serving(_Mjpeg) as server:
        server.state, server.sent = "up", 0
        server.url = f"http://farmer:{PASSWORD}@127.0.0.1:{server.server_port}/video"
        try:
            yield server
        finally:
            server.state = "down"


@contextmanager
def file_server(folder):
    with serving(partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        yield f"http://127.0.0.1:{server.server_port}"


_RTSP_SERVER = """
import sys, gi
gi.require_version("Gst", "1.0"); gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer
Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
media = GstRtspServer.RTSPMediaFactory()
media.set_protocols(GstRtsp.RTSPLowerTrans.TCP)  # TCP alone, which binds no further port.
media.set_launch(
    "( videotestsrc is-live=1 pattern=ball ! video/x-raw,format=I420,width=320,height=240,"
    "framerate=20/1 ! x264enc tune=zerolatency key-int-max=10 ! rtph264pay name=pay0 pt=96 "
    "audiotestsrc is-live=1 ! mulawenc ! rtppcmupay name=pay1 )"
)
server.get_mount_points().add_factory("/yard", media)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
"""


@contextmanager
def rtsp_camera(port=0):
    """GStreamer's RTSP server, with H.264 and mu-law sound. Yields its port."""
    if sys.platform != "linux":
        pytest.skip("needs GStreamer's RTSP server")
    command = ["/usr/bin/python3", "-c", _RTSP_SERVER, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline() or pytest.skip("needs GStreamer's RTSP server"))
        finally:
            server.kill()


class FakeCapture:
    """Behaves as `cv2.VideoCapture` is documented to: a mode is a request, a failed read False."""

    plugged, busy = True, False

    def __init__(self, device, backend):
        self.opened, self.count = self.plugged, 0
        type(self).requests = []

    def isOpened(self):
        return self.opened

    def set(self, key, value):
        self.requests.append((key, value))
        return True

    def get(self, key):
        return {cv2.CAP_PROP_FPS: 50.0}[key]

    def read(self):
        time.sleep(0.02)
        self.count += 1
        working = self.opened and self.plugged and not self.busy
        return (True, numbered(self.count)) if working else (False, None)

    def release(self):
        self.opened = False
