"""Who gets in: the checks that every request passes before the site sees it."""

import hashlib
import hmac
import ipaddress
import secrets
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from livecam.archive.store import Store
from livecam.errors import OutputError
from livecam.reports.pages import page

MOST_BODY_BYTES = 64_000
_MOST_FIELDS = 1000
# Wrong passwords within this time: from one address, and from all together.
_FAILURE_SECONDS, _MOST_FAILURES, _MOST_FAILURES_IN_ALL = 300, 5, 50
_LOGIN_SECONDS, _MOST_LOGINS = 90 * 86_400, 100
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; base-uri 'none';"
        " form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PROXY_HEADERS = "forwarded", "x-forwarded-for", "x-real-ip"


async def form_of(request: Request) -> FormData:
    try:
        text = (await request.body()).decode()
        return FormData([*parse_qsl(text, keep_blank_values=True, max_num_fields=_MOST_FIELDS)])
    except ValueError as error:
        raise HTTPException(400, "The form cannot be read.") from error


def own_page(address: object) -> str:
    """The address if it is one of this site's, so that no link can lead through it to another."""
    text = str(address or "")
    is_own = text.startswith("/") and text[1:2] not in ("/", "\\") and text.isprintable()
    return text if is_own else "/"


class Logins:
    """They outlast a restart, and end when the password is changed. The store holds only digests,
    which tell nothing without a browser's token."""

    def __init__(self, password: str, store: Store) -> None:
        self._password = password.encode("utf-8", "replace")
        self._store = store
        self._until: dict[str, float] = store.note("logins") or {}
        self._failures = deque[tuple[float, str]]()

    def holds(self, token: str) -> bool:
        return self._until.get(self._digest(token), 0) > time.time()

    def is_locked_out(self, client: str) -> bool:
        while self._failures and self._failures[0][0] < time.monotonic() - _FAILURE_SECONDS:
            self._failures.popleft()
        own = sum(address == client for _, address in self._failures)
        return own >= _MOST_FAILURES or len(self._failures) >= _MOST_FAILURES_IN_ALL

    def begin(self, password: str, client: str) -> str | None:
        """The token for the browser, if the password is right."""
        given, right = (hashlib.sha256(x).digest() for x in (password.encode(), self._password))
        if not hmac.compare_digest(given, right):
            self._failures.append((time.monotonic(), client))
            return None
        token = secrets.token_urlsafe(32)
        latest = dict(list(self._until.items())[1 - _MOST_LOGINS :])
        self._until = latest | {self._digest(token): time.time() + _LOGIN_SECONDS}
        return token

    def end(self, token: str) -> None:
        self._until.pop(self._digest(token), None)

    def save(self) -> None:
        with suppress(OutputError):  # A full disk keeps nobody out.
            self._store.save_note("logins", dict(self._until))

    def _digest(self, token: str) -> str:
        return hmac.digest(token.encode("utf-8", "replace"), self._password, "sha256").hex()


class Guard:
    def __init__(
        self, app: ASGIApp, names: Iterable[str], is_local: bool, logins: Logins | None
    ) -> None:
        self._app = app
        self._names = {_host_in(name) for name in names} - {""}
        self._is_local = is_local
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            answer = self._refusal(request) or await self._login_step(request)
        except HTTPException as error:
            answer = PlainTextResponse(error.detail, error.status_code)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._is_own_name(_host_in(headers.get("host", ""))):
            return PlainTextResponse("This name is not among the page's `hostnames`.", 400)
        if not self._logins and any(name in headers for name in _PROXY_HEADERS):
            return PlainTextResponse("Behind a proxy, the page needs a password.", 403)
        if request.method not in ("GET", "HEAD") and not self._comes_from_here(request):
            return PlainTextResponse("Changes are taken only from the page itself.", 403)
        return None

    def _is_own_name(self, host: str) -> bool:
        """Another site can point its own name at this computer, but cannot send a bare address."""
        with suppress(ValueError):
            address = ipaddress.ip_address(host)
            return address.is_loopback or not self._is_local or host in self._names
        return host == "localhost" or host in self._names

    def _comes_from_here(self, request: Request) -> bool:
        """Browsers say where a form was, and no page can make them say otherwise."""
        if site := request.headers.get("sec-fetch-site"):
            return site == "same-origin"
        origin = request.headers.get("origin", "")  # The first is sent only over TLS and locally.
        return origin.partition("://")[2].lower() == request.headers["host"].lower()

    async def _login_step(self, request: Request) -> Response | None:
        """None lets the request through."""
        logins = self._logins
        if logins is None:
            return None
        path = request.scope["path"]
        # Cookies know no ports, so each server on a computer names its own.
        cookie = f"livecam-{request.scope['server'][1]}"
        token = request.cookies.get(cookie, "")
        if path == "/login" and request.method == "POST":
            return await self._log_in(request, logins, cookie)
        if path == "/login":
            return _login_page(request.query_params.get("next"), "", 200)
        if path == "/logout" and request.method == "POST" and logins.holds(token):
            logins.end(token)
            await run_in_threadpool(logins.save)
            return RedirectResponse("/login", 303)
        if logins.holds(token):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            wanted = f"{path}?{request.scope['query_string'].decode('latin-1')}".removesuffix("?")
            return RedirectResponse(f"/login?next={quote(wanted, safe='')}", 303)
        return _login_page(None, "", 401)

    async def _log_in(self, request: Request, logins: Logins, cookie: str) -> Response:
        form = await form_of(request)
        client = request.client.host if request.client else ""
        if logins.is_locked_out(client):
            answer = _login_page(form.get("next"), "Too many tries. Wait five minutes.", 429)
            answer.headers["Retry-After"] = str(_FAILURE_SECONDS)
            return answer
        token = logins.begin(str(form.get("password", "")), client)
        if token is None:
            return _login_page(form.get("next"), "That is not the password.", 401)
        await run_in_threadpool(logins.save)
        answer = RedirectResponse(own_page(form.get("next")), 303)
        is_secure = request.headers.get("origin", "").startswith("https:")
        answer.set_cookie(cookie, token, _LOGIN_SECONDS, secure=is_secure, httponly=True)
        return answer


def _login_page(wanted: object, problem: str, status: int) -> Response:
    return HTMLResponse(page("login.html", next=own_page(wanted), problem=problem), status)


def _host_in(text: str) -> str:
    """Without its port."""
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.netloc == text and "@" not in text:
            return (parts.hostname or "").removesuffix(".")
    return ""
