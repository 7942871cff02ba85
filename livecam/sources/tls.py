"""Encrypted streams, verified by the system's roots or by one trusted certificate.

FFmpeg's wheel looks for roots where few systems have them, and forgets any that it is given when
it fetches the segments of HLS. So HTTPS is read here, and FFmpeg gets the bytes.
"""

import hashlib
import http.client
import io
import re
import ssl
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import quote, urlsplit

from livecam.errors import SourceError, UsageError, reason
from livecam.runtime import system
from livecam.urls import Url

PORTS = {"https": 443, "rtsps": 322, "rtmps": 443, "tls": 443}
_IGNORE_EXPIRY = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME. Cameras' clocks are often wrong.
_FAILURES = OSError, http.client.HTTPException, ValueError


def checked_fingerprint(text: str) -> str:
    digits = re.sub(r"[:\s]", "", text).lower()
    if not re.fullmatch(r"[\da-f]{64}", digits):
        raise UsageError("--trust takes the SHA-256 fingerprint of a certificate: 64 hex digits")
    return digits


def ffmpeg_options(url: Url, timeout: float) -> dict[str, str]:
    """For the protocols that FFmpeg encrypts itself. It can pin nothing on Windows."""
    if url.trusted:
        _trusted_certificate(url, timeout)
        return {"tls_verify": "0"}
    roots = ssl.get_default_verify_paths().cafile
    if roots and system.runs_on(system.LINUX):  # Elsewhere FFmpeg asks the system.
        return {"tls_verify": "1", "ca_file": roots}
    return {"tls_verify": "1"}


def check_certificate(url: Url, timeout: float) -> None:
    """FFmpeg calls every refusal an input/output error. This raises one that explains itself."""
    connection = http.client.HTTPSConnection(
        *_place(url), timeout=timeout, context=_context(url, timeout)
    )
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        raise _distrust(url, error, timeout) from None
    except OSError:
        pass  # The certificate is not the trouble.
    finally:
        connection.close()


class Https:
    """Opens a URL, and those that it refers to, as files for FFmpeg."""

    def __init__(self, url: Url, timeout: float) -> None:
        self._url = url
        self._timeout = timeout
        self._context = _context(url, timeout)

    def open(self) -> "HttpFile":
        try:
            return HttpFile(self, replace(self._url, user=None).with_secrets())
        except _FAILURES as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise _distrust(self._url, cause, self._timeout) from None
            why = str(error) if isinstance(error, urllib.error.HTTPError) else _why(cause)
            raise SourceError(f"cannot open {self._url}: {why}") from None

    def open_referred(self, address: str, _flags: int, options: dict[str, str]) -> Any:
        """A segment that cannot be had is empty, and FFmpeg goes on to the next."""
        try:
            first, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
            return HttpFile(self, address, first, end or None)
        except _FAILURES:
            return io.BytesIO()

    def request(self, address: str, first: int, end: int | None) -> Any:
        if urlsplit(address).scheme not in ("http", "https"):
            raise ValueError("not a web address")
        logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if self._url.user is not None:
            user, password = (
                x.decode(errors="replace") for x in (self._url.user, self._url.password)
            )
            logins.add_password(None, str(self._url), user, password)
        opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=self._context),
            urllib.request.HTTPBasicAuthHandler(logins),
            urllib.request.HTTPDigestAuthHandler(logins),
            urllib.request.ProxyHandler({}),
        )
        headers = {"Range": f"bytes={first}-{'' if end is None else end - 1}"}
        request = urllib.request.Request(quote(address, "%/:=&?~#+!$,;'@()*[]"), headers=headers)
        return opener.open(request, timeout=self._timeout)


class HttpFile(io.RawIOBase):
    """A broken connection reads as the end, since an error cannot pass through FFmpeg."""

    def __init__(self, https: Https, address: str, first: int = 0, end: int | None = None) -> None:
        self._https = https
        self._end = end
        self._response: Any = None
        self._response = https.request(address, first, end)
        self.name: str = self._response.url
        """FFmpeg finds a playlist's segments from it."""
        self._position = first
        self._ranged = self._response.status == http.HTTPStatus.PARTIAL_CONTENT
        total = self._response.headers.get("Content-Range", "").rpartition("/")[2]
        self.size: int | None = int(total) if total.isdecimal() else self._response.length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._ranged and self.size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size or 0)[whence]
        if position != self._position:
            self._hang_up()
            self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        with suppress(*_FAILURES):
            if self._response is None:
                self._response = self._https.request(self.name, self._position, self._end)
            content: bytes = self._response.read1(size)
            self._position += len(content)
            return content
        return b""

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None


def _context(url: Url, timeout: float) -> ssl.SSLContext:
    if not url.trusted:
        return _system_context()
    context = _lenient_context()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_EXPIRY
    context.load_verify_locations(cadata=_trusted_certificate(url, timeout))
    return context


@cache
def _system_context() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _lenient_context() -> ssl.SSLContext:
    """A camera's own certificate seldom names its address, and its key may be short."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.set_ciphers("DEFAULT:@SECLEVEL=1")
    return context


def _trusted_certificate(url: Url, timeout: float) -> bytes:
    certificate = _certificate_of(url, timeout)
    if (found := hashlib.sha256(certificate).hexdigest()) != url.trusted:
        raise SourceError(f"cannot open {url}: its certificate is {found}, not the trusted one")
    return certificate


def _certificate_of(url: Url, timeout: float) -> bytes:
    context = _lenient_context()
    context.verify_mode = ssl.CERT_NONE
    connection = http.client.HTTPSConnection(*_place(url), timeout=timeout, context=context)
    try:
        connection.connect()
        return connection.sock.getpeercert(binary_form=True) or b""
    except OSError as error:
        raise SourceError(f"cannot open {url}: {_why(error)}") from None
    finally:
        connection.close()


def _distrust(url: Url, error: ssl.SSLCertVerificationError, timeout: float) -> SourceError:
    fingerprint = hashlib.sha256(_certificate_of(url, timeout)).hexdigest()
    why = getattr(error, "verify_message", None) or reason(error)
    return SourceError(
        f"cannot open {url}: its certificate is not trusted ({why.rstrip('.')});"
        f" if this is your own camera, add --trust {fingerprint}"
    )


def _place(url: Url) -> tuple[str, int]:
    parts = urlsplit(str(url))
    return parts.hostname or "", parts.port or PORTS[url.scheme]


def _why(error: Any) -> str:
    """Other errors may quote the path."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    return reason(error) if isinstance(error, OSError) else "its address or answer is not valid"
