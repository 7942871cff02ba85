"""The time of recording, where a camera writes it into the video stream itself."""

from contextlib import suppress
from datetime import UTC, datetime

# AVCHD camcorders put tags of five bytes behind this mark, in the first frame's SEI.
_MDPM = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_YEAR_AND_MONTH, _DAY_AND_TIME = 0x18, 0x19
# No recording lasts this many seconds, so a first timestamp beyond it is a Unix time.
_UNIX_TIMES = 1e9, 4e9


def recorded_at(format_name: str, first_timestamp: float, first_packet: bytes) -> datetime | None:
    if _UNIX_TIMES[0] < first_timestamp < _UNIX_TIMES[1]:
        time = datetime.fromtimestamp(int(first_timestamp), UTC)
        # Dahua's recorders store their wall clock, which FFmpeg reads as if it were UTC.
        return time.replace(tzinfo=None) if format_name == "dhav" else time
    _, mark, rest = first_packet.partition(_MDPM)
    if not (mark and rest):
        return None
    payload = rest[:1024].replace(b"\0\0\3", b"\0\0")  # H.264's escape for a start code.
    entries = payload[1 : 1 + 5 * payload[0]]
    tags = {entries[at]: entries[at + 1 : at + 5] for at in range(0, len(entries), 5)}
    with suppress(KeyError, ValueError):
        digits = (tags[_YEAR_AND_MONTH][1:] + tags[_DAY_AND_TIME]).hex()
        return datetime.strptime(digits, "%Y%m%d%H%M%S")
    return None
