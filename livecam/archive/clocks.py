"""When a recording began: from its path, its tags or its stream, as recorders write them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import PurePath

_MOST_FOLDERS = 5
_FIRST_YEAR = 2000  # Anything earlier is a clock that was never set.
_FIRST_UNIX_TIME = 1.3e9  # In 2011. Smaller numbers of ten digits are more often serial numbers.
_TIME_TAGS = "com.apple.quicktime.creationdate", "creation_time", "date", "datetimeoriginal"

_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d)([-_./ Yy年]?)(\d\d)[-_./ Mm月]?(\d\d)[Dd日]?")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-_.])(\d\d?)\2(20\d\d)(?!\d)|(?<!\d)(\d\d)(\d\d)(20\d\d)")
_SHORT_YEAR = re.compile(
    r"(?<!\d)(\d\d)([-.]?)(\d\d)\2(\d\d)(?=[-_ T]\d\d[-.:]?\d\d[-.:]?\d\d(?!\d))"
)
_TIME = re.compile(
    r"(?:(?P<hour>\d\d?)(?P<mark>[-_.:h])(?P<minute>\d\d)(?:(?:(?P=mark)|m)(?P<second>\d\d))?"
    r"|(?P<hh>\d\d)(?P<mm>\d\d)(?:[-_]?(?P<ss>\d\d))?)"
    r"(?:\.?\d{3}|\.\d+(?=Z))?(?!\d)s?"
    r"(?:[-_\s]?(?P<half>[ap])\.?m(?![a-z]))?"
    # After a dash, four digits are as often the end's time, so that needs ISO's T or a word.
    r"(?:[-_\s]?(?P<word>Z|UTC|GMT)(?![a-z]))?"
    r"(?:(?P<sign>[-+])(?P<hours>0\d|1[0-4])[:_]?(?P<minutes>00|30|45)(?!\d))?",
    re.IGNORECASE,
)
_BEFORE_TIME = re.compile(r"(?:\s+(?:at|um|à|o)\s+|[-_\s,T]{0,3})", re.IGNORECASE)
_HOUR_FOLDER = re.compile(r"[-_\sT]?(\d\d)H?", re.IGNORECASE)
_WITHIN_HOUR = re.compile(r"(\d\d)(?:[-_.m]?(\d\d))?(?!\d)", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(?<![\dA-F])(1\d{9})(\d{3})?(?![\dA-F])")


@dataclass(frozen=True)
class Clock:
    began: datetime | None = None
    """Without a zone, it is this computer's local time."""
    precision: float = 1.0
    """The true time is up to this many seconds later."""
    day: date | None = None
    """Where that is all that is known."""
    doubt: str | None = None
    """Why there is no time, though one seems to be stated."""


def clock_of(path: PurePath, tags: Mapping[str, str]) -> Clock:
    """The path comes first: a tag often holds the time of export, or local time called UTC."""
    tagged = _from_tags(tags)
    readings = [one for one in dict.fromkeys(_from_path(path)) if _is_plausible(one.began)]
    unix = _unix_time(path.stem)
    if unix and not readings:
        return Clock(unix)
    readings = [one for reading in readings for one in _with_both_summer_times(reading)]
    if unix and (zoned := _zoned_by(unix, readings)):
        return zoned
    if len(readings) > 1 and tagged.began:
        readings = _agreeing(readings, tagged.began) or readings
    if len(readings) > 1:
        times = " or ".join(f"{one.began:%d %B %Y %H:%M %z}".strip() for one in readings[:2])
        return Clock(doubt=f"its name may mean {times}")
    if readings and re.fullmatch(r"000(?!000)\d{3}", path.stem):
        return tagged if tagged.began else Clock(doubt="its name may be a time or a running number")
    if readings:
        return readings[0]
    if tagged.began:
        return tagged
    return Clock(day=tagged.day or next((day for day, _ in _dates(path.stem)), None))


def later(began: datetime, seconds: float) -> datetime:
    """To the second, also across a change of summer time. UTC is shown as local time."""
    instant = datetime.fromtimestamp(int(began.timestamp() + seconds + 0.5), UTC)
    if began.tzinfo is None:
        return datetime.fromtimestamp(instant.timestamp())
    in_local_zone = began.utcoffset() in (timedelta(0), began.astimezone().utcoffset())
    return instant.astimezone(None if in_local_zone else began.tzinfo)


def _is_plausible(time: datetime | None) -> bool:
    return time is not None and _FIRST_YEAR <= time.year <= date.today().year + 1


def _from_tags(tags: Mapping[str, str]) -> Clock:
    day = None
    for text in (tags[name].strip() for name in _TIME_TAGS if name in tags):
        with suppress(ValueError):
            stated = datetime.fromisoformat(re.sub(r"^(\d{4})[:/](\d\d)[:/]", r"\1-\2-", text))
            if _is_plausible(stated) and len(text) > len("2000-01-01"):
                return Clock(stated)
            day = day or (stated.date() if _is_plausible(stated) else None)
    return Clock(day=day)


def _from_path(path: PurePath) -> Iterator[Clock]:
    """Every way to read it. A date in the name counts before one in a folder."""
    name = path.stem
    in_name = [
        clock
        for day, rest in _dates(name)
        if (gap := _BEFORE_TIME.match(rest))
        and (clock := _at_time(day, rest[gap.end() :], iso=gap[0] == "T"))
    ]
    for clock in in_name:
        assert clock.began is not None
        # Google's phones name their files in UTC.
        yield Clock(clock.began.replace(tzinfo=UTC)) if name.startswith("PXL_") else clock
    if not in_name:
        for day, rest in _dates("/".join(path.parent.parts[-_MOST_FOLDERS:])):
            yield from _in_day_folder(day, rest.split("/"), name)


def _dates(text: str) -> list[tuple[date, str]]:
    """The readings of the text's date, each with the text after it. The last folder's counts."""
    for pattern in _YEAR_FIRST, _YEAR_LAST, _SHORT_YEAR:
        matches = sorted(pattern.finditer(text), key=lambda m: -text.count("/", 0, m.start()))
        for match in matches:
            first, second, third = (int(x) for x in match.groups() if x and x.isdecimal())
            orders = {
                _YEAR_FIRST: [(first, second, third)],
                _YEAR_LAST: [(third, second, first), (third, first, second)],
                _SHORT_YEAR: [
                    (2000 + first, second, third),
                    (2000 + third, second, first),
                    (2000 + third, first, second),
                ],
            }
            days = []
            for order in orders[pattern]:
                with suppress(ValueError):
                    days.append(date(*order))
            if days:
                return [(day, text[match.end() :]) for day in days]
    return []


def _at_time(day: date, text: str, iso: bool = False) -> Clock | None:
    """The time with which the text begins."""
    match = _TIME.match(text)
    if match is None:
        return None
    hour, minute = int(match["hour"] or match["hh"]), int(match["minute"] or match["mm"])
    second = match["second"] or match["ss"]
    # Four bare digits after a date are more often a running number.
    if second is None and match["hh"] and hour == 0:
        return None
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    zone = UTC if match["word"] else None
    if match["sign"] == "+" or (match["sign"] and (iso or match["word"])):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"]))
        zone = timezone(offset if match["sign"] == "+" else -offset)
    return _clock(day, hour, minute, second, zone)


def _clock(
    day: date, hour: int, minute: int, second: str | None, zone: timezone | None = None
) -> Clock | None:
    try:
        began = datetime(day.year, day.month, day.day, hour, minute, int(second or 0), tzinfo=zone)
    except ValueError:
        return None
    return Clock(began, 1.0 if second else 60.0)


def _in_day_folder(day: date, folders: list[str], name: str) -> Iterator[Clock]:
    """`folders` begins with what is left of the date's own."""
    hours = [int(match[1]) for folder in folders if (match := _HOUR_FOLDER.fullmatch(folder))]
    starts = (match.start() for match in re.finditer(r"(?<!\d)\d", name))
    stated = [clock for start in starts if (clock := _at_time(day, name[start:]))]
    # A bare number beside a word, as in DSC_1234, is no time.
    stated = [one for one in stated if one.precision == 1 or re.fullmatch(r"\d\d[-.:h]\d\d", name)]
    exact = [
        one for one in stated if one.precision == 1 and not re.search(r"[a-z]\d{6}", name, re.I)
    ]
    if exact and (not hours or (exact[0].began and exact[0].began.hour in hours)):
        yield exact[0]
    elif hours and (match := _WITHIN_HOUR.match(name)):
        yield from filter(None, [_clock(day, hours[-1], int(match[1]), match[2])])
    else:
        yield from (one for one in stated[:1] if one.precision > 1 or one in exact)


def _unix_time(name: str) -> datetime | None:
    match = _UNIX_TIME.search(name)
    if match is None or int(match[1]) < _FIRST_UNIX_TIME:
        return None
    time = datetime.fromtimestamp(int(match[1]), UTC)
    return time if _is_plausible(time) else None


def _zoned_by(unix: datetime, readings: list[Clock]) -> Clock | None:
    """A Unix time beside the recorder's own gives its zone."""
    for began in filter(None, (one.began for one in readings)):
        offset = began.replace(tzinfo=UTC) - unix
        if abs(offset) <= timedelta(hours=14) and not offset % timedelta(minutes=15):
            return Clock(unix.astimezone(timezone(offset)))
    return None


def _with_both_summer_times(clock: Clock) -> list[Clock]:
    """In the hour that autumn repeats, a local time is two instants."""
    assert clock.began is not None
    first, second = (clock.began.replace(fold=fold) for fold in (0, 1))
    if second.timestamp() <= first.timestamp():
        return [clock]
    return [Clock(time.astimezone(), clock.precision) for time in (first, second)]


def _agreeing(readings: list[Clock], tagged: datetime) -> list[Clock]:
    """The reading nearest to a tag, if that is within a day of it."""
    distances = {
        one: abs(one.began.timestamp() - tagged.timestamp()) for one in readings if one.began
    }
    nearest = min(distances, key=distances.__getitem__)
    return [nearest] if distances[nearest] < 24 * 3600 else []
