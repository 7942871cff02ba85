"""The address of a stream. Cameras take passwords before the host, in the path and in the query,
so all that is ever shown of one is its scheme and its host."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_to_bytes

HOW_TO_WRITE = "in a user, password or path, write @ as %40, / as %2F, ? as %3F and # as %23"
# A URL that has been through `Path` has one slash left. A drive has only one letter.
_SCHEME = r"(?P<scheme>[a-z][a-z\d+]+(?=://)|(?:rtsp|rtmp|http)s?):(?://|[/\\]+)"
_HOST = r"(?:[\w.-]*|\[[\w:.%]+\])(?::\d{1,5})?"
_HOST_AND_REST = re.compile(rf"({_HOST})([/\\?#].*)?", re.DOTALL)
_IN_A_PARAMETER = re.compile(r"[/\\](?:.*[?&;/\\])?[\w.-]+=[^/\\]*$", re.DOTALL)
_PUBLIC_HOST = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost|\[.*\])(?::\d+)?")
# The weights' address is no secret. A password may hold spaces.
_IN_TEXT = re.compile(
    rf"\b(?!file:|https://huggingface\.co/){_SCHEME}(?:(?:(?!://).)*@)?\S*?(?=[:;,.)'\"]*(?:\s|$))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    """With its port."""
    user: bytes | None = field(default=None, repr=False)
    password: bytes = field(default=b"", repr=False)
    rest: str = field(default="", repr=False)
    """The path and the query."""
    trusted: str | None = field(default=None, repr=False)
    """The SHA-256 of the one certificate to accept."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}"

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        """Passwords are taken as typed. None if that leaves it unclear which part is the host."""
        match = re.match(_SCHEME, text, re.IGNORECASE)
        if match is None:
            return None
        body = text[match.end() :]
        readings = _readings(body)
        if len(readings) > 1:
            readings = _likely(readings)
        if len(readings) != 1:
            return None
        ((login, host, rest),) = readings
        path, mark, query = rest.partition("?")
        rest = path + mark + query.replace("#", "%23")
        user, _, password = (login or "").partition(":")
        return cls(
            match["scheme"].lower(),
            host,
            None if login is None else unquote_to_bytes(user),
            unquote_to_bytes(password),
            rest,
        )

    def with_secrets(self) -> str:
        """For the library that connects, and for nothing else."""
        login = ""
        if self.user is not None:
            password = f":{quote(self.password, safe='')}" if self.password else ""
            login = f"{quote(self.user, safe='')}{password}@"
        return f"{self.scheme}://{login}{self.host}{self.rest}"


def is_url(text: str) -> bool:
    return bool(re.match(_SCHEME, text, re.IGNORECASE))


def without_secrets(text: str) -> str:
    """Each URL within the text is cut down to its scheme and its host."""
    return _IN_TEXT.sub(lambda match: shown(match[0]), text)


def without_scheme(name: str) -> str:
    """A stream's name for a page, which shows no URL."""
    return name.partition("://")[2] if is_url(name) else name


def shown(url: str) -> str:
    return str(Url.parse(url) or f"{url.partition(':')[0]}://…")


_Reading = tuple[str | None, str, str]


def _readings(body: str) -> list[_Reading]:
    """Each way to cut it into a login, a host and the rest. The first is the standard's."""
    readings = []
    for start in (0, *(at.end() for at in re.finditer("@", body))):
        login = body[: start - 1] if start else None
        user_is_plain = not re.search(r"[/\\?#]", (login or "").partition(":")[0])
        match = _HOST_AND_REST.fullmatch(body, start)
        if match and user_is_plain:
            readings.append((login, match[1], match[2] or ""))
    return readings


def _likely(readings: list[_Reading]) -> list[_Reading]:
    login, host, _ = readings[0]
    if login is None and _PUBLIC_HOST.fullmatch(host):
        return readings[:1]
    # An @ in a parameter is an e-mail address or a password. No stream's path holds a #.
    later = [one for one in readings[1:] if not _IN_A_PARAMETER.search(one[0] or "")]
    if not later:
        return readings[:1]
    return [one for one in (readings[0], *later) if one[1] and "#" not in one[2]]
