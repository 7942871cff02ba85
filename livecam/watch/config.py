"""The settings file of `watch`. A mistake is refused with its key, and what was expected."""

import difflib
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from livecam.errors import LivecamError, UsageError, reason
from livecam.files.targets import explained
from livecam.machines.areas import Areas
from livecam.options import AreaOptions, DetectorOptions, PageOptions
from livecam.sources import url_of
from livecam.sources.camera import MAX_NUMBER
from livecam.sources.containers import ENCRYPTED
from livecam.sources.receiver import Webcam
from livecam.urls import Url, is_url
from livecam.watch.alerts import AlertRule
from livecam.watch.notifier import service_at

EXAMPLE = Path(__file__).with_name("example.toml")
TAUGHT_MODEL = "fleet.model"
"""Where the page saves what it teaches, within the folder, unless the settings name a model."""
_WINDOWS_HINT = "write a Windows path in 'single quotes'"


@dataclass(frozen=True)
class CameraConfig:
    name: str
    address: Url | Path | Webcam
    areas: Areas
    alerts: AlertRule


@dataclass(frozen=True)
class Config:
    folder: Path
    page: PageOptions
    password: str | None
    detector: DetectorOptions
    model: Path
    """It is used, and the page teaches it. It may not exist yet."""
    notify: list[str]
    silent_seconds: float
    keep_seconds: float | None
    keep_bytes: float | None
    free_bytes: float | None
    cameras: list[CameraConfig]


def write_example(path: Path) -> None:
    """For its owner alone, since passwords will go into it."""
    with explained(path):
        path.touch(0o600, exist_ok=False)
        path.write_bytes(EXAMPLE.read_bytes())


def read_config(path: Path, password: str | None = None) -> Config:
    """`password` is used if the file has none."""
    try:
        table = _Table(tomllib.loads(path.read_text("utf-8-sig")), path, "")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it with that encoding") from error
    except tomllib.TOMLDecodeError as error:
        hint = f"; {_WINDOWS_HINT}" if "\\" in str(error) or "hex" in str(error) else ""
        raise UsageError(f"{path} is not valid TOML: {error}{hint}") from error
    except OSError as error:
        raise UsageError(f"cannot read {path}: {reason(error)}") from error
    folder = table.path("folder", must_exist=False) or table.home / "sightings"
    named_model = table.path("model")
    model = named_model or folder / TAUGHT_MODEL
    rule = _alert_rule(table, AlertRule())
    config = Config(
        folder,
        PageOptions(
            host=table.text("host", "an address such as 127.0.0.1") or PageOptions.host,
            port=table.take("port", "a whole number from 0 to 65535", _is_port, PageOptions.port),
            hostnames=table.texts("hostnames", "names"),
        ),
        table.text("password", "a text") or password,
        DetectorOptions(
            brands=table.texts("brands", "makes"),
            liveries=table.path("liveries"),
            weights=table.path("weights"),
        ),
        model,
        _notify_urls(table),
        table.amount("silent_minutes", 60) or 300.0,
        table.amount("keep_days", 86_400),
        table.amount("keep_gb", 1e9),
        table.amount("free_gb", 1e9),
        _cameras(table, rule),
    )
    table.refuse_the_rest()
    if not config.cameras:
        raise table.fault("cameras", "is missing: add a section such as [cameras.gate]")
    return config


class _Table:
    """No value is ever shown, since many hold a password."""

    def __init__(self, values: dict[str, Any], file: Path, prefix: str) -> None:
        self.values = values
        self.file = file
        self.home = Path(os.path.abspath(file)).parent
        self._prefix = prefix
        self._known: list[str] = []

    def fault(self, key: str, problem: str) -> UsageError:
        return UsageError(f"{self.file}: {self._prefix}{key} {problem}")

    def take(
        self, key: str, expected: str, holds: Callable[[Any], Any], default: Any = None
    ) -> Any:
        self._known.append(key)
        if key in self.values and not holds(self.values[key]):
            raise self.fault(key, f"must be {expected}")
        return self.values.get(key, default)

    def checked[Value](self, key: str, make: Callable[[], Value]) -> Value:
        try:
            return make()
        except LivecamError as error:
            raise self.fault(key, f"is wrong: {error}") from error

    def text(self, key: str, expected: str) -> str | None:
        found: str | None = self.take(key, f"{expected}, in quotes and not empty", _is_text)
        return found

    def texts(self, key: str, what: str) -> list[str]:
        expected = f'a list of {what} in quotes, such as ["…", "…"]'
        found = self.take(key, expected, lambda x: _is_text(x) or _is_list(x, _is_text), [])
        return [found] if isinstance(found, str) else list(found)

    def amount(self, key: str, unit: float) -> float | None:
        found = self.take(key, "a number above 0", lambda x: _is_number(x) and x > 0)
        return None if found is None else unit * found

    def path(self, key: str, must_exist: bool = True) -> Path | None:
        text = self.text(key, "a path")
        if text is None:
            return None
        if not text.isprintable() and "\xa0" not in text:
            raise self.fault(key, f"holds a control character; {_WINDOWS_HINT}")
        path = self.home / os.path.expanduser(text)
        if must_exist and not os.path.exists(path):
            raise self.fault(key, f"must name something that exists, and {path} does not")
        return path

    def refuse_the_rest(self) -> None:
        if key := next((key for key in self.values if key not in self._known), None):
            near = difflib.get_close_matches(key, self._known, 1)
            hint = f"did you mean {near[0]}?" if near else f"expected {', '.join(self._known)}"
            if self._prefix and not near:
                hint += ". Other keys go above the first [cameras.…]"
            raise self.fault(key, f"is not a known key; {hint}")


def _notify_urls(table: _Table) -> list[str]:
    urls = table.texts("notify", "URLs of Apprise")
    for number, url in enumerate(urls, 1):
        if service_at(url) is None:
            raise table.fault("notify", f"must hold URLs of Apprise, and number {number} is none")
    return urls


def _alert_rule(table: _Table, inherited: AlertRule) -> AlertRule:
    return AlertRule(
        table.take("notify_strangers_only", "true or false", _is_bool, inherited.strangers_only),
        table.text("notify_zone", "a zone's name") or inherited.zone,
    )


def _cameras(table: _Table, rule: AlertRule) -> list[CameraConfig]:
    def is_tables(found: Any) -> bool:
        return isinstance(found, dict) and all(isinstance(one, dict) for one in found.values())

    cameras = []
    for name, values in table.take(
        "cameras", "sections such as [cameras.gate]", is_tables, {}
    ).items():
        if not name.strip() or not name.isprintable() or is_url(name):
            raise table.fault("cameras", "must each have a name, as in [cameras.gate]")
        own = _Table(values, table.file, f"cameras.{name}.")
        address, areas, alerts = _address(own), _areas(own), _alert_rule(own, rule)
        own.refuse_the_rest()
        if address is None:
            raise own.fault("source", "is missing: give a stream's URL or a webcam's number")
        cameras.append(CameraConfig(name, address, areas, alerts))
    return cameras


def _address(table: _Table) -> Url | Path | Webcam | None:
    expected = "a stream's URL in quotes, a webcam's number or a video file"
    source = table.take("source", expected, lambda x: _is_text(x) or _is_whole(x, MAX_NUMBER))
    trust = table.text("trust", "a certificate's fingerprint")
    size = table.take("size", "a width and a height, such as [1280, 720]", _is_size)
    fps = table.amount("fps", 1)
    if source is None:
        return None
    source = str(source).strip()
    if trust and source.partition(":")[0].lower() not in ENCRYPTED:
        raise table.fault("trust", "is for a source that begins with https or rtsps")
    if source.isdecimal() or source.startswith("/dev/"):
        return Webcam(int(source) if source.isdecimal() else source, size and tuple(size), fps)
    if size or fps:
        raise table.fault("size" if size else "fps", "is for a webcam; set it in the camera itself")
    if is_url(source):
        url = table.checked("source", lambda: url_of(source, None))
        return table.checked("trust", lambda: url_of(source, trust)) if trust else url
    if not os.path.isfile(table.home / source):
        raise table.fault("source", f"must be {expected} that exists; a URL begins like rtsp://")
    return table.home / source


def _areas(table: _Table) -> Areas:
    def is_named(found: Any) -> bool:
        return isinstance(found, dict)

    ignore = table.take("ignore", "a list of areas, such as [[0, 0, 1, 0.3]]", _is_list, [])
    zones = table.take("zones", "given by name, as in zones.pit = [0.7, 0.5, 1, 1]", is_named, {})
    lines = table.take("lines", "given by name, as in lines.gate = [0.5, 0, 0.5, 1]", is_named, {})
    table.checked("ignore", lambda: AreaOptions(ignore=ignore))
    for key, named in ("zones", zones), ("lines", lines):
        for name, points in named.items():
            one: dict[str, Any] = {key: {name: points}}
            table.checked(f"{key}.{name}", partial(AreaOptions, **one))
    return Areas.of(AreaOptions(ignore=ignore, zones=zones, lines=lines))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e12


def _is_whole(value: Any, most: int) -> bool:
    return type(value) is int and 0 <= value <= most


def _is_port(value: Any) -> bool:
    return _is_whole(value, 65_535)


def _is_size(value: Any) -> bool:
    return _is_list(value, lambda side: _is_whole(side, 8192) and side > 1) and len(value) == 2


def _is_list(value: Any, holds: Callable[[Any], bool] = lambda _: True) -> bool:
    return isinstance(value, list) and all(map(holds, value))
