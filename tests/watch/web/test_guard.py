"""Nobody else gets in."""

import os
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecam.watch.web.guard import own_page
from tests.sources.servers import PASSWORD
from tests.support import refusal
from tests.watch.farm import rows, started


def serving(*options, password=None):
    environment = {**os.environ, "LIVECAM_PASSWORD": password} if password else None
    return started("serve", "out", "--port", 0, *options, environment=environment)


def log_in(service, password=PASSWORD, **headers):
    answer = service.post("/login", headers, password=password, next="/areas")
    return answer, {"Cookie": (answer.headers["Set-Cookie"] or "").partition(";")[0]}


@pytest.mark.parametrize("options", [("--host", "0.0.0.0"), ("--hostnames", "farm.example.org")])
def test_it_does_not_start_open_without_a_password(folder, options):
    assert "needs a password" in refusal("serve", folder, *options, status=2)


def test_a_port_that_is_taken_and_a_folder_without_sightings_are_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in refusal("serve", folder, "--port", port, status=2)
    assert "not a folder of sightings" in refusal("serve", ".", "--port", 0)


def test_other_names_other_sites_and_large_requests_are_refused(folder):
    before = rows()
    with serving() as service:
        for host in "localhost", f"127.0.0.1:{service.port}", "[::1]:80":
            assert service.ask("/", Host=host).status == 200
        for host in "evil.example", "127.0.0.1.evil.example", "evil.example/@localhost", "":
            assert service.ask("/", Host=host).status == 400
        assert service.ask("/", X_Forwarded_For="192.0.2.1").status == 403
        for path in "/sightings/1", "/teach", "/areas", "/test-alert":
            for headers in (
                {},
                {"Origin": "null"},
                {"Origin": "http://evil.example"},
                {"Origin": "http://127.0.0.1:1"},
                {"Origin": service.address, "Sec-Fetch-Site": "same-site"},
            ):
                assert service.ask(path, "action=delete&camera=gate", **headers).status == 403
        assert service.ask("/sightings/1?action=delete").status == 405
        assert service.post("/sightings/1", action="rename", name="x" * 70_000).status == 413
        chunks = iter([b"action=rename&name=", b"x" * 70_000])
        assert service.ask("/sightings/1", chunks, Origin=service.address).status == 413
        for id in 99, 10**30:
            assert service.post(f"/sightings/{id}", action="delete").status == 400
        assert service.ask("/?page=9999999999999&day=%ff&name=%00&undo=x").status == 200
        assert "frame-ancestors 'none'" in service.ask("/").headers["Content-Security-Policy"]
    assert rows() == before


def test_only_the_folders_own_stills_and_clips_are_served(folder):
    first, second, *_ = rows()
    Path("secret.mp4").write_text("secret")
    (folder / "clips/other.mp4").write_text("secret")
    (folder / second["clip"]).unlink()
    (folder / second["clip"]).symlink_to(Path("secret.mp4").resolve())
    with serving() as service:
        for name in first["still"], first["clip"]:
            assert service.ask(f"/{name}").body == (folder / name).read_bytes()
        assert service.ask(f"/{first['clip']}", Range="bytes=0-9").status == 206
        for path in (
            *("/scan.sqlite", "/clips/other.mp4", f"/{second['clip']}", "/clips/../scan.sqlite"),
            *("/clips/..%2f..%2fsecret.mp4", "/clips/..%5cscan.sqlite", "/stills/..%2fscan.jpg"),
        ):
            assert service.ask(path).status == 404, path


def test_with_a_password_everything_needs_a_login_which_outlasts_a_restart(folder):
    row = rows()[0]
    paths = (
        "/",
        "/areas",
        "/state",
        "/live",
        "/pictures/0.jpg",
        f"/{row['still']}",
        f"/{row['clip']}",
    )
    with serving("--hostnames", "farm.example.org", password=PASSWORD) as service:
        assert {service.ask(path).status for path in paths} == {401}
        assert service.post("/sightings/1", action="delete").status == 401
        assert service.ask("/", Cookie=f"livecam-{service.port}=guess").status == 401
        proxied = {"Host": "farm.example.org", "Origin": "https://farm.example.org"}
        answer, cookie = log_in(service, **proxied)
        assert answer.headers["Location"] == "/areas"
        assert all(x in answer.headers["Set-Cookie"] for x in ("HttpOnly", "Secure", "SameSite"))
        assert service.ask(f"/{row['clip']}", **cookie).status == 200
        _, other = log_in(service)
        service.post("/logout", other)
        assert service.ask("/", **other).status == 401
    assert PASSWORD.encode() not in (folder / "scan.sqlite").read_bytes()
    for password, status in (PASSWORD, 200), ("another", 401):
        with serving("--port", service.port, password=password) as again:
            assert again.ask("/", **cookie).status == status


def test_guessing_is_stopped_also_when_each_guess_claims_another_address(folder):
    with serving(password=PASSWORD) as service:
        assert [log_in(service, "guess")[0].status for _ in range(6)] == [401] * 5 + [429]
        assert log_in(service)[0].status == 429
        claims = ({"X-Forwarded-For": f"192.0.2.{number}"} for number in range(60))
        assert [log_in(service, "guess", **x)[0].status for x in claims].count(401) == 45


@given(st.text("/\\\t\n:a.@ ", max_size=6))
def test_no_link_leads_through_the_page_to_another_site(address):
    target = own_page(address)
    assert target.startswith("/")
    assert not target.translate({9: None, 10: None, 92: "/"}).startswith("//")
