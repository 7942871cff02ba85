"""Listening for the page's requests, on a thread."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware

from livecam.errors import UsageError, reason
from livecam.options import PASSWORD_VARIABLE, PageOptions
from livecam.watch.web.guard import MOST_BODY_BYTES, Guard, Logins
from livecam.watch.web.site import Site

log = logging.getLogger(__name__)


class Server:
    """Making one takes the port, or fails. Others than this computer need a password."""

    def __init__(self, options: PageOptions, password: str | None) -> None:
        self._options = options
        self._password = password
        where = f"{options.host} port {options.port}"
        try:
            places = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)
            family, *_, address = min(places, key=lambda place: place[0] != socket.AF_INET)
            self._is_local = ipaddress.ip_address(address[0]).is_loopback
            if not password and (options.hostnames or not self._is_local):
                what = "with hostnames" if self._is_local else f"on {options.host}"
                raise UsageError(
                    f"the page {what} is open to others, so it needs a password: set `password`"
                    f" in the settings of `watch`, or the environment variable {PASSWORD_VARIABLE}"
                )
            self._socket = socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            why = reason(error).partition(" (while")[0]
            raise UsageError(f"cannot serve the page at host {where}: {why}") from error

    def close(self) -> None:
        self._socket.close()

    @contextmanager
    def serving(self, site: Site) -> Iterator[None]:
        own = [] if self._is_local else [self._options.host, *_own_names()]
        logins = Logins(self._password, site.store) if self._password else None
        site.has_login = logins is not None
        guard = Middleware(Guard, [*own, *self._options.hostnames], self._is_local, logins)
        app = Starlette(
            routes=site.routes(),
            middleware=[guard],
            exception_handlers=site.error_pages(),
            max_body_size=MOST_BODY_BYTES,
        )
        config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([self._socket],), name="livecam-page", daemon=True
        )
        thread.start()
        log.info("The page is open at %s", self._where())
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    def _where(self) -> str:
        host, port = self._socket.getsockname()[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _own_names() -> list[str]:
    name = socket.gethostname()
    return [name, f"{name.partition('.')[0]}.local"]
