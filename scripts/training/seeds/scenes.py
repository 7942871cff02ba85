"""A whole scene, and what the network should say of it."""

import cv2
import numpy as np

from scripts.training.seeds import kernels as k
from scripts.training.seeds import surfaces, things
from scripts.training.seeds.surfaces import SIDE, any_color, blurred, log_uniform, mixed, noise
from scripts.training.seeds.varieties import Variety

CELLS = SIDE // 2
MAPS = (
    *("cover", "centre", "right", "down", "radius"),
    *("coin", "aside", "ink", "heap", "blur", "busy"),
)
"""The network's outputs, in order. A scene's targets have a weight after them."""
_FINE = k.OVERSAMPLING * SIDE
_MOST_SEEDS = 2500
# Of a seed that shows less of itself, it is open whether it counts.
_LEAST_SHOWN_SHARE = 0.3


class Scene:
    def __init__(self, random, photos: list[np.ndarray]) -> None:
        self.random = random
        k.start_from(random.integers(2**31))
        ranges = (2.2, 7), (7, 14), (14, 40), (40, 110)
        self.width = log_uniform(random, *random.choice(ranges, p=[0.08, 0.28, 0.56, 0.08]))
        self.is_flat = random.random() < (0.3 if self.width > 30 else 0.12)
        self.maps = {name: np.zeros((SIDE, SIDE), np.float32) for name in MAPS[5:]}
        self.labels = np.zeros((_FINE, _FINE), np.int32)
        self.taken = np.zeros((_FINE, _FINE), np.bool_)
        self.areas = [0.0]
        """Of each object, were it all in view."""
        widths = [
            self.width,
            *(self.width * random.uniform(0.45, 1.7, random.choice([0, 0, 0, 1, 2]))),
        ]
        self.varieties = [Variety.any(random, width, self.is_flat) for width in widths]
        self._is_print = self.is_flat and random.random() < 0.35
        """Black on white, or white on black."""
        self._ink_level = float(random.random() < 0.35)
        for variety in self.varieties if self._is_print else []:
            variety.usual[k.COLOR : k.COLOR + 3] = abs(self._ink_level - random.uniform(0, 0.15))
        self._lay_the_table(photos)
        kind = random.random()
        if kind < 0.035:
            self._draw_with_a_pen()
        elif kind < 0.05:
            self._add_coins(random.integers(5, 40), max(self.width, 16))
        else:
            self._add_things()
            if kind > 0.1:
                self._add_seeds()
        self._photograph()

    def _ground_color(self) -> np.ndarray:
        """A seed may be much like the ground, but not the same."""
        if self._is_print:
            return np.full(3, abs(1 - self._ink_level - self.random.exponential(0.04)), np.float32)
        while True:
            color = any_color(self.random)
            gaps = (
                np.abs(one.usual[k.COLOR : k.COLOR + 3] - color).max() for one in self.varieties
            )
            if min(gaps) > (0.14 if self.is_flat or self.width < 8 else 0.06):
                return color

    def _lay_the_table(self, photos: list[np.ndarray]) -> None:
        random, color = self.random, self._ground_color()
        self.image = surfaces.quiet_surface(random, color, self.width)
        kind = random.random()
        if self.is_flat and random.random() < 0.7:
            self.image = np.ones_like(self.image) * color
        if kind < 0.09:
            self.image = surfaces.busy_surface(random, photos)
            self.maps["busy"][:] = 1
            self.taken[:] = random.random() < 0.85
        elif kind < 0.5 and self.width < 60:
            is_busy = random.random() < 0.55
            table = surfaces.busy_surface(random, photos) if is_busy else self._bare_table()
            radius = max(70.0, self.width * log_uniform(random, 4, 30))
            centre = SIDE / 2 + random.uniform(-0.85, 0.85, 2) * radius
            self.maps["busy"][:] = is_busy
            if random.random() < 0.3:  # A stool or a board under the plate.
                below = (
                    radius * random.uniform(1.1, 1.5),
                    centre + random.normal(0, 0.08 * radius, 2),
                )
                table, reach, _ = surfaces.plate(random, table, self._bare_table(), *below)
                self.maps["busy"][reach < 1] = 0
            self.image, reach, inner = surfaces.plate(random, table, self.image, radius, centre)
            self.maps["busy"][reach < 1] = 0
            self._take(reach > inner + random.uniform(0, 0.1))
        self.image = self.image.astype(np.float32)
        if not self.is_flat and random.random() < 0.6:
            self._add_dust()

    def _bare_table(self) -> np.ndarray:
        if self.random.random() < 0.6:
            return surfaces.wood(self.random)
        return surfaces.quiet_surface(self.random, any_color(self.random), self.width)

    def _add_dust(self) -> None:
        random, dust = self.random, np.zeros((SIDE, SIDE), np.uint8)
        for _ in range(int(log_uniform(random, 1, 60))):
            start = random.uniform(0, SIDE, 2)
            # Anything larger would look like the seeds of another scene.
            size = min(self.width, 14) * log_uniform(random, 0.04, 0.2)
            end = start + random.normal(0, size if random.random() < 0.9 else self.width, 2) * 0.6
            pen = max(1, int(size * min(1, size / (np.hypot(*end - start) + 0.1))))
            level = int(255 * min(1, size) * random.uniform(0.3, 1))
            cv2.line(
                dust, start.astype(int).tolist(), end.astype(int).tolist(), level, pen, cv2.LINE_AA
            )
        self.image = mixed(self.image, any_color(random), dust.astype(np.float32) / 255)

    def _take(self, mask: np.ndarray) -> None:
        self.taken |= _enlarged(mask)

    def _lay(self, sheet: np.ndarray) -> None:
        shadow = blurred(sheet[..., 3], self.random.uniform(0.6, 3)) * self.random.uniform(0, 0.6)
        self.image = self.image * ((1 - shadow) * (1 - sheet[..., 3]))[..., None] + sheet[..., :3]
        self._take(sheet[..., 3] > 0.05)

    def _add_things(self) -> None:
        random = self.random
        for make, chance, low, high in (
            (things.ruler, 0.1, 12, 30),
            (things.color_card, 0.05, 5, 20),
            (things.label, 0.1, 4, 16),
        ):
            if random.random() < chance:
                length = np.clip(self.width, 10, 25) * log_uniform(random, low, high)
                sheet = things.laid(random, make(random), length, random.uniform(0, SIDE, 2))
                self._lay(sheet)
                self.maps["aside"][sheet[..., 3] > 0.05] = 1
        if random.random() < 0.04:
            self._add_ink(things.handwriting(random, max(10, self.width * random.uniform(0.7, 3))))
        if random.random() < 0.25:
            length = 2 * self.varieties[0].usual[k.LENGTH]
            diameter = np.clip(length * log_uniform(random, 1.0, 4), 12, 200)
            self._add_coins(random.choice([1, 1, 2]), diameter)

    def _add_coins(self, count: int, diameter: float) -> None:
        random, disc = self.random, np.zeros(k.FIELDS)
        disc[[k.LENGTH, k.WIDTH]] = diameter / 2
        placed, coin = [], things.coin(random)
        for _ in range(count):
            others, tries = np.array(placed).reshape(-1, k.FIELDS), 3 * (random.random() < 0.7)
            if k.find_place(
                disc,
                np.ones(k.OUTLINE_POINTS),
                others,
                self.taken,
                disc[:2].copy(),
                tries,
                1.0,
                0.0,
            ):
                coin = things.coin(random) if random.random() < 0.2 else coin
                sheet = things.laid(random, coin, diameter, disc[:2])
                self._lay(sheet)
                self.labels[_enlarged(sheet[..., 3] > 0.5)] = len(self.areas)
                self.maps["coin"][sheet[..., 3] > 0.05] = 1
                self.areas.append(np.pi * diameter**2 / 4)
                placed.append(disc.copy())

    def _add_ink(self, strokes: np.ndarray) -> None:
        ink = self.random.uniform(0, 0.3, 3) if self.image.mean() > 0.45 else np.full(3, 0.9)
        self.image = mixed(self.image, ink, strokes)
        self.maps["ink"] = cv2.dilate((strokes > 0.2).astype(np.float32), np.ones((3, 3)))
        self._take(self.maps["ink"] > 0)

    def _draw_with_a_pen(self) -> None:
        random = self.random
        color = (
            any_color(random)
            if random.random() < 0.3
            else np.full(3, random.uniform(0.8, 1.1), "f4")
        )
        self.image = surfaces.plain(random, color).clip(0, 1)
        self.maps["busy"][:] = 0
        size = log_uniform(random, 35, 280)
        self._add_ink(things.pen_strokes(random, size, random.integers(1, 2 + 200 // size)))

    def _add_seeds(self) -> None:
        random = self.random
        usual = np.mean(
            [np.pi * one.usual[k.LENGTH] * one.usual[k.WIDTH] for one in self.varieties]
        )
        room = (1 - self.taken[::8, ::8].mean()) * SIDE**2 / usual
        filled = random.choice([log_uniform(random, 0.008, 0.8), random.uniform(0.15, 1.1)])
        count = int(np.clip(room * filled, 1, _MOST_SEEDS))
        parts = [one.seeds(random, -(-count // len(self.varieties))) for one in self.varieties]
        seeds, outlines = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = random.permutation(len(seeds))
        seeds, outlines = seeds[order], outlines[order]
        bearing, lean = random.uniform(0, 7), random.uniform(0, 0.8)
        light = np.array([lean * np.cos(bearing), lean * np.sin(bearing), (1 - lean**2) ** 0.5, 0])
        light[3] = 0 if self.is_flat else random.uniform(0, 0.8)
        colors = np.zeros((_FINE, _FINE, 3), np.float32)
        heights = np.zeros((_FINE, _FINE), np.float32)

        def draw(seed: np.ndarray, outline: np.ndarray) -> None:
            field = surfaces.white_noise()
            k.draw(
                seed,
                outline,
                len(self.areas),
                light,
                field,
                colors,
                heights,
                self.labels,
                self.taken,
            )
            self.areas.append(np.pi * seed[k.LENGTH] * seed[k.WIDTH] * np.mean(outline**2))

        touching = random.choice([0, 0.3, 0.7, 0.92, 0.99], p=[0.15, 0.2, 0.25, 0.2, 0.2])
        tries, alignment = int(log_uniform(random, 2, 16)), random.uniform(0, 0.7)
        share = random.uniform(0.97, 1.08) if self.is_flat else random.uniform(0.84, 1.03)
        heap, placed = random.uniform(0, SIDE, 2), 0
        in_rows = random.random() < (0.3 if self.is_flat else 0.04)
        places = self._rows(seeds) if in_rows else None
        for number, (seed, outline) in enumerate(zip(seeds.copy(), outlines, strict=True)):
            own = tries * (random.random() < touching)
            if places is None:
                has_place = k.find_place(
                    seed, outline, seeds[:placed], self.taken, heap, own, share, alignment
                )
            else:
                seed[:3] = places[number % len(places)]
                has_place = k.is_free(seed, outline, self.taken, 0.9)
            if has_place:
                draw(seed, outline)
                seeds[placed] = seed
                placed += 1
        if not self.is_flat and touching > 0.5 and placed > 8 and random.random() < 0.3:
            first = len(self.areas)
            for seed in self._on_top(seeds[:placed], heights):
                draw(seed, outlines[random.integers(len(outlines))])
            self.maps["heap"] = blurred(_shrunk(self.labels >= first), 1.2 * self.width)
        self._add_shadows(_shrunk(colors), _shrunk(heights), _shrunk(heights > 0), light)

    def _rows(self, seeds: np.ndarray) -> np.ndarray:
        """Places and angles, as on a counting board."""
        random = self.random
        length, width = (
            2 * seeds[:, [k.LENGTH, k.WIDTH]].mean(axis=0) * random.uniform(0.97, 1.7, 2)
        )
        is_aligned = random.random() < 0.5
        down = width if is_aligned else length
        x, y = np.meshgrid(np.arange(-length, SIDE, length), np.arange(-down, SIDE, down))
        x[::2] += length / 2 * (random.random() < 0.3)
        places = np.column_stack([x.ravel(), y.ravel()]) + random.uniform(0.3, 1.3, 2) * (
            length,
            down,
        )
        places += random.normal(0, 0.08 * width, places.shape) * (random.random() < 0.5)
        angles = random.uniform(0, 7, len(places)) * (not is_aligned)
        return np.column_stack([places, angles])

    def _on_top(self, below: np.ndarray, heights: np.ndarray):
        """A few that ride on others, or a heap."""
        random = self.random
        count = int(len(below) * random.choice([random.uniform(0.01, 0.1), random.uniform(0.2, 2)]))
        order = np.argsort(np.hypot(*(below[:, :2] - np.median(below[:, :2], axis=0)).T))
        for _ in range(min(count, _MOST_SEEDS)):
            seed = below[order[int(len(below) * 0.85 * random.random() ** 1.5)]].copy()
            seed[:2] += random.normal(0, 0.45 * self.width, 2)
            seed[k.ANGLE] = random.uniform(0, 7)
            column, row = (seed[:2] * k.OVERSAMPLING).astype(int).clip(0, _FINE - 1)
            seed[k.BASE] = 0.8 * max(heights[row, column], seed[k.WIDTH])
            yield seed

    def _add_shadows(self, colors, heights, cover, light) -> None:
        random, width = self.random, self.width
        ground, seeds = np.ones_like(cover), np.ones_like(cover)
        if not self.is_flat and random.random() < 0.85:
            hollow = (blurred(heights, width * random.uniform(0.12, 0.35)) - heights) / (
                0.5 * width
            )
            shift = -light[:2] * width * random.uniform(0, 0.7)
            matrix = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
            above = cv2.warpAffine(heights, matrix, (SIDE, SIDE)) - heights - 0.2 * width
            cast = blurred(
                (above / (0.15 * width)).clip(0, 1), width * log_uniform(random, 0.03, 0.3)
            )
            ground = (1 - random.uniform(0.1, 0.9) * hollow.clip(0, 1)) * (
                1 - 0.9 * float(light[3]) * cast
            )
            seeds = 1 - random.random() ** 1.5 * (1 - ground)
        glow = blurred(colors, 0.3 * width) * (1 - ground)[..., None] * random.uniform(0, 0.6)
        under = self.image * (ground[..., None] + glow)
        self.image = under * (1 - cover[..., None]) + colors * seeds[..., None]

    def _photograph(self) -> None:
        random, image = self.random, self.image
        if not (self.is_flat and random.random() < 0.6):
            light = 1 + random.uniform(0, 0.2) * noise(random, 250)
            if random.random() < 0.2:  # The shadow of a hand or a phone.
                shadow = (noise(random, 200) > 0.5).astype(np.float32)
                light *= 1 - random.uniform(0.1, 0.55) * blurred(shadow, log_uniform(random, 2, 25))
            image = image * light[..., None] * random.uniform(0.8, 1.25)
            if random.random() < 0.2:  # Glare, mostly on the ground.
                glare = (noise(random, log_uniform(random, 60, 250)) - 0.3).clip(0, 1.5) ** 2
                glare *= (1 + 0.2 * noise(random, 1.2)) * (1 - 0.8 * _shrunk(self.labels > 0))
                image = image + random.uniform(0.05, 0.3) * glare[..., None]
        sigma = log_uniform(random, 0.2, max(0.7, min(1.8, 0.11 * self.width)))
        if random.random() < 0.06 and self.width > 6:
            sigma = self.width * random.uniform(0.06, 0.35)
        self.maps["blur"][:] = np.clip((sigma / max(self.width, 8) - 0.1) / 0.12, 0, 1)
        image = blurred(image.astype(np.float32), sigma)
        if random.random() < 0.35:
            image += random.uniform(0.2, 1.3) * (image - blurred(image, random.uniform(0.8, 2)))
        image = (255 * image).clip(0, 255).astype(np.uint8)
        if random.random() < 0.5:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 96))]
            image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
        self.image = image

    def targets(self) -> np.ndarray:
        """A map for each of MAPS, and a weight, with a cell for each two by two pixels."""
        step = _FINE // CELLS
        rows, columns = np.nonzero(self.labels[::2, ::2])
        owners, count = self.labels[2 * rows, 2 * columns], len(self.areas)
        x, y = (columns - 0.25) / 2, (rows - 0.25) / 2
        sizes = np.bincount(owners, minlength=count)
        mean_x, mean_y, xx, xy, yy = (
            np.bincount(owners, values, count) / np.maximum(sizes, 1)
            for values in (x, y, x * x, x * y, y * y)
        )
        xx, xy, yy = xx - mean_x**2 + 0.1, xy - mean_x * mean_y, yy - mean_y**2 + 0.1
        radius = 2 * np.sqrt((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy))
        labels = self.labels[step // 2 :: step, step // 2 :: step]
        rows, columns = np.nonzero(labels)
        own = labels[rows, columns]
        right, down = mean_x[own] - columns, mean_y[own] - rows
        spread = yy[own] * right**2 - 2 * xy[own] * right * down + xx[own] * down**2
        closeness = np.exp(-spread / (xx * yy - xy**2)[own] / 1.3)
        peaks = np.full(count, 1e-6)
        np.maximum.at(peaks, own, closeness)
        maps = np.zeros((len(MAPS) + 1, CELLS, CELLS), np.float32)
        maps[0], maps[-1] = _in_cells(self.labels > 0), 1
        maps[1:5, rows, columns] = (
            closeness / peaks[own],
            right / radius[own],
            down / radius[own],
            np.log(radius[own]),
        )
        maps[5:-1] = [_in_cells(self.maps[name]) for name in MAPS[5:]]
        maps[-1, rows, columns] = (sizes >= _LEAST_SHOWN_SHARE * np.array(self.areas))[own]
        return maps


def _enlarged(mask: np.ndarray) -> np.ndarray:
    return cv2.resize(mask.view(np.uint8), (_FINE, _FINE), interpolation=cv2.INTER_NEAREST) > 0


def _shrunk(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image.astype("f4", copy=False), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _in_cells(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image.astype("f4", copy=False), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
