"""Knowing a video by its bytes, wherever it lies and whatever its time on disk."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from livecam.errors import SourceError, reason

_END_BYTES, _SAMPLE_BYTES = 1 << 16, 512
# A recorder rewrites the header when it closes a file, so samples begin after that.
_FIRST_SAMPLE, _SAMPLE_GROWTH = 8192, 1.2
_SAMPLE_DIGITS, _LEAST_SAMPLES = 6, 4


@dataclass(frozen=True)
class Content:
    size: int
    ends: str
    """A digest of its first and last bytes."""
    samples: str
    """A short digest at each of some fixed places, which lie ever further apart."""

    @classmethod
    def of(cls, path: Path) -> "Content":
        try:
            size, samples, place = path.stat().st_size, "", _FIRST_SAMPLE
            with path.open("rb") as file:
                while place + _SAMPLE_BYTES <= size:
                    file.seek(place)
                    samples += _digest(file.read(_SAMPLE_BYTES))[:_SAMPLE_DIGITS]
                    place = int(place * _SAMPLE_GROWTH)
        except OSError as error:
            raise SourceError(f"cannot open {path}: {reason(error)}") from error
        return cls(size, digest_of_ends(path), samples)

    @property
    def key(self) -> str:
        return _digest(repr((self.size, self.ends, self.samples)).encode())

    def begins(self, longer: "Content") -> bool:
        """It was still being recorded, or it is a copy that was cut short."""
        enough = len(self.samples) >= _LEAST_SAMPLES * _SAMPLE_DIGITS
        return enough and self.size < longer.size and longer.samples.startswith(self.samples)


def digest_of_ends(path: Path, salt: str = "") -> str:
    try:
        with path.open("rb") as file:
            first = file.read(_END_BYTES)
            file.seek(max(0, path.stat().st_size - _END_BYTES))
            return _digest(salt.encode() + first + file.read(_END_BYTES))
    except OSError as error:
        raise SourceError(f"cannot open {path}: {reason(error)}") from error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
