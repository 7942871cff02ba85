"""Shaded shapes on a transparent sheet."""

from itertools import pairwise

import cv2
import numpy as np

SHEET = 1000, 700
_SHIFT = 4  # Bits of subpixel position.


def rgb(text: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(text))[::-1], np.float32)


BLACK, STEEL, RUBBER = rgb("141517"), rgb("34373b"), rgb("26272a")


class Brush:
    def __init__(self) -> None:
        self.color = np.zeros((*SHEET[::-1], 3), np.float32)
        self.alpha = np.zeros(SHEET[::-1], np.float32)

    def shape(self, points, color, soft: int = 0, gloss: float = 0.25, opacity: float = 1) -> None:
        """A polygon lit from above. `soft` rounds its corners."""
        points = np.array(points, np.float32).reshape(-1, 2)
        for _ in range(soft):
            following = np.roll(points, -1, axis=0)
            cuts = 0.85 * points + 0.15 * following, 0.15 * points + 0.85 * following
            points = np.stack(cuts, axis=1).reshape(-1, 2)
        mask = np.zeros(SHEET[::-1], np.uint8)
        fixed = (points * 2**_SHIFT).astype(np.int32)
        cv2.fillPoly(mask, [fixed], 255, cv2.LINE_AA, _SHIFT)
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            return
        area = np.s_[max(0, top - 12) : top + height + 12, max(0, left - 12) : left + width + 12]
        cover = mask[area].astype(np.float32) / 255
        depth = np.linspace(0, 1, len(cover))[:, None]
        bulge = cv2.GaussianBlur(cover, (0, 0), 5)
        edge = np.gradient(bulge, axis=0) * 9 + np.gradient(bulge, axis=1) * 3
        light = 1 + gloss * (0.7 - 1.7 * depth) + gloss * 2 * np.minimum(edge, 0)
        shine = gloss * (170 * np.maximum(edge, 0) + 70 * np.exp(-(((depth - 0.25) / 0.07) ** 2)))
        shaded = color * light[..., None] + shine[..., None]
        # What lies behind falls into this part's shadow.
        self.color[area] *= 1 - min(0.5, 2 * gloss) * np.roll(bulge, 4, axis=0)[..., None]
        self.color[area] += opacity * cover[..., None] * (shaded - self.color[area])
        self.alpha[area] += opacity * cover * (1 - self.alpha[area])

    def box(self, left, top, right, bottom, color, **style) -> None:
        self.shape([left, top, right, top, right, bottom, left, bottom], color, **style)

    def rod(self, points, width: float, color, gloss: float = 0.15) -> None:
        points = np.array(points, np.float32).reshape(-1, 2)
        for start, end in pairwise(points):
            along = (end - start) / np.linalg.norm(end - start) * width / 2
            across, start, end = along[::-1] * (1, -1), start - along / 2, end + along / 2
            self.shape(
                [start + across, end + across, end - across, start - across], color, 0, gloss
            )

    def disc(self, centre, radius: float, color, **style) -> None:
        self.shape(around(centre, radius, np.linspace(0, 2 * np.pi, 48)), color, **style)

    def wheel(self, centre, radius: float, rim, turn: float, light: float = 1) -> None:
        """A lugged tyre, seen a little from the front, on a dished rim."""
        lugs = turn + np.linspace(0, 2 * np.pi, 23)[:-1]
        behind = np.add(centre, (0.24 * radius, -2))
        self.disc(behind, 0.95 * radius, 0.5 * light * RUBBER)
        for angle in lugs:
            tread = [
                around(behind, 0.98 * radius, angle + 0.2),
                around(centre, 0.97 * radius, angle),
            ]
            self.rod(tread, 0.075 * radius, 1.7 * light * RUBBER, 0.3)
        self.disc(centre, 0.95 * radius, light * RUBBER, gloss=0.2)
        for angle in lugs:
            lug = [around(centre, 0.98 * radius, angle), around(centre, 0.84 * radius, angle - 0.1)]
            self.rod(lug, 0.08 * radius, 1.6 * light * RUBBER, 0.2)
        self.disc(centre, 0.77 * radius, 1.15 * light * RUBBER, gloss=0.15)
        for size, shade, gloss in (
            (0.58, 1, 0.3),
            (0.52, 0.62, -0.5),
            (0.42, 0.95, 0.2),
            (0.24, 0.8, 0.3),
        ):
            self.disc(centre, size * radius, shade * light * rim, gloss=gloss)
        for angle in turn + np.linspace(0, 2 * np.pi, 11)[:-1]:
            self.disc(around(centre, 0.19 * radius, angle), 0.02 * radius, STEEL, gloss=0)
        self.disc(centre, 0.11 * radius, 0.7 * light * rim, gloss=0.4)

    def finished(self) -> np.ndarray:
        """Premultiplied BGRA, with the grain of real metal."""
        grain = np.random.default_rng(0).normal(0, 1, self.alpha.shape).astype(np.float32)
        dirt = 0.08 * cv2.GaussianBlur(grain, (0, 0), 1.5) + 0.3 * cv2.GaussianBlur(
            grain, (0, 0), 9
        )
        return np.dstack([(self.color * (1 + dirt[..., None])).clip(0, 255), self.alpha])


def around(centre, radius: float, angle):
    """Circles are a little narrow, as wheels are from the front quarter."""
    return np.stack([0.9 * np.cos(angle), np.sin(angle)], axis=-1) * radius + centre
