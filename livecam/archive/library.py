"""Which of a store's videos a file holds, whatever its path and its time on disk."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from livecam.archive.content import Content
from livecam.archive.videos import Video


class Library:
    def __init__(self, videos: Iterable[Video]) -> None:
        self._by_size: dict[int | None, dict[str, Video]] = defaultdict(dict)
        self._by_name: dict[str, dict[str, Video]] = defaultdict(dict)
        for video in videos:
            self.add(video)

    def add(self, video: Video) -> None:
        self._by_size[video.size][video.key] = video
        self._by_name[Path(video.path).name][video.key] = video

    def holding(self, path: Path, content: Content) -> Video | None:
        """The same video; or one that the file has grown from, or is a shortened copy of."""
        for video in self._by_size[content.size].values():
            if video.content == content or (video.content is None and video.is_in(path)):
                return replace(video, content=content)
        for video in self._by_name[path.name].values():
            if video.content and content.begins(video.content):
                return video
            if video.content and video.content.begins(content):
                return replace(video, content=content)
        return None
