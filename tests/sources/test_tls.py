import hashlib
import os
import re
import ssl
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import pytest
import trustme

import livecam
from livecam import SourceError
from tests.sources.servers import PASSWORD, RangeHandler, mjpeg_camera, rtsp_camera, serving
from tests.support import PLAIN, cli, ffmpeg, log_lines, number_on, numbered_clip, refusal


class Identity:
    def __init__(self, name="127.0.0.1"):
        authority = trustme.CA()
        self.certificate = authority.issue_cert(name)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.certificate.configure_cert(self.context)
        pem = self.certificate.cert_chain_pems[0].bytes().decode()
        self.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()
        authority.cert_pem.write_to_path("roots.pem")
        self.as_root = {"env": os.environ | {"SSL_CERT_FILE": os.path.abspath("roots.pem")}}


@contextmanager
def videos(identity):
    numbered_clip("a.mp4", 75, "-g 25 -sc_threshold 0")
    ffmpeg("-i a.mp4 -c copy -f hls -hls_time 1 a.m3u8")
    ffmpeg("-i a.mp4 -c copy -f hls -hls_time 1 -hls_flags single_file ranges.m3u8")
    with serving(partial(RangeHandler, directory=Path.cwd()), identity.context) as server:
        yield f"https://127.0.0.1:{server.server_port}"


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8", "ranges.m3u8"])
def test_a_certificate_from_a_known_root_is_accepted_for_every_segment(name):
    identity = Identity()
    with videos(identity) as url:
        cli(f"{url}/{name}", *PLAIN, "--log", "log", **identity.as_root)
    assert len(log_lines("log")) == 75


def test_a_certificate_for_another_host_is_refused():
    identity = Identity("elsewhere.example")
    with videos(identity) as url:
        assert "mismatch" in refusal(f"{url}/a.mp4", *PLAIN, **identity.as_root)


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_the_refusal_tells_how_to_trust_that_one_certificate(name):
    with videos(Identity("camera")) as url:
        line = refusal(f"{url}/{name}", *PLAIN)
        trust = re.search(r"not trusted.* --trust (\w+)$", line)[1]
        with livecam.open_source(f"{url}/{name}", trust=trust, start=2) as source:
            assert [number_on(frame.image) for frame in source] == list(range(50, 75))
    with videos(Identity("camera")) as url, pytest.raises(SourceError, match="not the trusted"):
        livecam.open_source(f"{url}/{name}", trust=trust)


def test_a_trusted_camera_is_live_and_gets_its_password():
    identity = Identity("camera")
    with mjpeg_camera(identity.context) as server:
        with livecam.open_source(server.url, trust=identity.fingerprint) as source:
            assert len(list(islice(source, 5))) == 5
        with pytest.raises(SourceError, match="401"):
            livecam.open_source(server.url.replace(PASSWORD, "no"), trust=identity.fingerprint)
    assert source.reader.live


def test_rtsps_is_verified_too():
    identity = Identity()
    identity.certificate.private_key_and_cert_chain_pem.write_to_path("camera.pem")
    with rtsp_camera(certificate="camera.pem") as port:
        run = f"rtsps://127.0.0.1:{port}/yard", *PLAIN, "--duration", 0.3
        assert identity.fingerprint in refusal(*run)
        assert "not the trusted" in refusal(*run, "--trust", "0" * 64)
        cli(*run, "--trust", identity.fingerprint)
        cli(*run, **identity.as_root)
