"""What seeds lie on: paper, cloth, tables, floors and plates. Images are floats from 0 to 1."""

from functools import cache

import cv2
import numpy as np

SIDE = 320
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)


def log_uniform(random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


@cache
def white_noise() -> np.ndarray:
    return np.random.default_rng(0).normal(size=(1024, 1024)).astype(np.float32)


def noise(random, grain: float, stretch: float = 1.0, angle: float = 0.0) -> np.ndarray:
    """Smooth, with blobs about `grain` pixels across, and `stretch` times as long."""
    cos, sin = np.cos(angle) / grain, np.sin(angle) / grain
    left, top = random.uniform(400, 600, 2)
    matrix = np.array([[cos / stretch, sin / stretch, left], [-sin, cos, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    field = cv2.warpAffine(white_noise(), matrix, (SIDE, SIDE), None, flags, cv2.BORDER_WRAP)
    return 1.5 * blurred(field, grain / 4) if grain > 6 else 1.5 * field


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    if sigma <= 4:
        return cv2.GaussianBlur(image, (0, 0), max(sigma, 0.05))
    side = max(4, round(SIDE * 2 / sigma))
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), (SIDE, SIDE))


def any_color(random) -> np.ndarray:
    """Mostly white, black or grey, as people choose."""
    kind = random.random()
    if kind < 0.7:
        level = random.uniform(*((0.62, 1.0), (0.0, 0.25), (0.2, 0.65))[int(kind / 0.7 * 2.6)])
        return (level * random.normal(1, 0.04, 3)).clip(0, 1).astype(np.float32)
    return (random.uniform(0.1, 1, 3) * random.uniform(0.3, 1)).astype(np.float32)


def mixed(under: np.ndarray, color, share: np.ndarray) -> np.ndarray:
    return under + (np.asarray(color, np.float32) - under) * share[..., None]


def _turned(random) -> tuple[np.ndarray, np.ndarray]:
    angle = random.choice([random.normal(0, 0.03), random.uniform(0, np.pi)])
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return X * cos + Y * sin + random.uniform(0, 99), Y * cos - X * sin + random.uniform(0, 99)


def _lines(along: np.ndarray, pitch: float, width: float) -> np.ndarray:
    distance = np.abs(along - pitch * np.rint(along / pitch))
    return (width / 2 + 0.5 - distance).clip(0, min(1, width))


def plain(random, color) -> np.ndarray:
    shade = log_uniform(random, 0.003, 0.07) * noise(random, log_uniform(random, 0.8, 3))
    shade += log_uniform(random, 0.003, 0.04) * noise(random, log_uniform(random, 8, 80))
    if random.random() < 0.15:  # Brushed, or creased.
        grain = log_uniform(random, 1, 25)
        shade += 0.05 * noise(random, grain, random.uniform(3, 30), random.uniform(0, np.pi))
    return color + shade[..., None] * (color + 0.15)


def cloth(random, color, size: float) -> np.ndarray:
    across, down = _turned(random)
    pitch = log_uniform(random, 2.2, max(6.0, min(0.9 * size, 16))) / (2 * np.pi)
    wobble = random.uniform(0.2, 1) * noise(random, 12) + 3 * noise(random, 150)
    first = np.sin(across / pitch + wobble)
    second = np.sin(down / pitch * random.uniform(0.6, 1) - wobble)
    weave = first * second if random.random() < 0.5 else (first + second) / 2
    if random.random() < 0.4:  # A mesh, whose knots catch the light.
        weave = 2.5 * weave.clip(0) ** 2 * (1 + 0.4 * noise(random, 3)) - 0.5
    depth = log_uniform(random, 0.04, 0.5 if color.mean() < 0.35 else 0.2)
    return plain(random, color) + depth * weave[..., None] * (color + 0.1)


def ruled(random, color, size: float) -> np.ndarray:
    """Squared or lined paper, a cutting mat, or a plate's embossing."""
    across, down = _turned(random)
    pitch, width = max(4.0, size * log_uniform(random, 0.3, 4)), log_uniform(random, 0.4, 2)
    lines = _lines(across, pitch, width)
    if random.random() < 0.75:
        lines = np.maximum(lines, _lines(down, pitch, width))
    return mixed(plain(random, color), any_color(random), lines * log_uniform(random, 0.08, 0.7))


def wood(random) -> np.ndarray:
    color = np.array([random.uniform(0.05, 0.7), random.uniform(0.45, 0.85), 1], np.float32)
    color[0] *= color[1]
    angle, shade = random.uniform(0, np.pi), 0
    for grain in 1.2, log_uniform(random, 2, 8), log_uniform(random, 10, 40):
        shade += random.uniform(0.02, 0.11) * noise(random, grain, random.uniform(3, 25), angle)
    flecks = (noise(random, log_uniform(random, 1, 4), random.uniform(1, 6), angle) - 2).clip(0, 1)
    shade += flecks * random.uniform(-0.7, 0.7)
    image = random.uniform(0.3, 0.9) * color * (1 + shade[..., None])
    if random.random() < 0.6:  # Varnish that shines where it is worn.
        worn = noise(random, log_uniform(random, 1, 3), random.uniform(1, 5), angle)
        shine = (noise(random, log_uniform(random, 15, 70)) + 0.6 * worn - 0.9).clip(0, 1.5)
        image = mixed(image, 0.85, shine * random.uniform(0.15, 0.55))
    return image


def stone(random) -> np.ndarray:
    """Terrazzo, granite or carpet."""
    color, grain = any_color(random) * 0.6 + 0.15, log_uniform(random, 2, 14)
    image = plain(random, color)
    for _ in range(random.integers(2, 5)):
        chips = noise(random, grain * random.uniform(0.6, 1.4)) - random.uniform(0.4, 1.3)
        tone = color * random.uniform(0.4, 1.7) * random.normal(1, 0.06, 3)
        image = mixed(image, tone, (chips * random.uniform(1, 6)).clip(0, 1))
    return blurred(image, random.uniform(0.2, 0.3 * grain))


def checked(random) -> np.ndarray:
    across, down = _turned(random)
    pitch, image = log_uniform(random, 8, 90), plain(random, any_color(random))
    color, share = any_color(random), random.uniform(0.05, 0.5)
    for along in (across, down)[: random.integers(1, 3)]:
        image = mixed(image, color, 0.5 * _lines(along, pitch, share * pitch))
    return image


def photo(random, photos: list[np.ndarray]) -> np.ndarray:
    image = photos[random.integers(len(photos))]
    side = int(min(image.shape[:2]) * random.uniform(0.3, 1))
    top, left = (random.integers(length - side + 1) for length in image.shape[:2])
    part = cv2.resize(image[top : top + side, left : left + side], (SIDE, SIDE))
    part = part.astype(np.float32) / 255
    if random.random() < 0.4:  # Only its grain, on another colour.
        grey = part.mean(axis=2)
        grain = (grey - blurred(grey, log_uniform(random, 3, 20)))[..., None]
        return random.uniform(0.1, 0.85, 3).astype("f4") + grain * random.uniform(0.5, 1.5)
    return part


def quiet_surface(random, color, size: float) -> np.ndarray:
    kind = random.random()
    if kind < 0.6:
        return plain(random, color)
    if kind < 0.78:
        return cloth(random, color, size)
    return ruled(random, color, size) if kind < 0.92 else wood(random)


def busy_surface(random, photos: list[np.ndarray]) -> np.ndarray:
    kind = random.random()
    return (
        photo(random, photos) if kind < 0.45 else stone(random) if kind < 0.85 else checked(random)
    )


def plate(random, under: np.ndarray, floor: np.ndarray, radius: float, centre):
    """A plate, dish or tray on `under`. Returns the picture, and each pixel's distance from its
    middle, which is 1 at its edge; and that distance for the edge of its floor."""
    angle = random.uniform(0, np.pi) * (random.random() < 0.5)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x, y = X - float(centre[0]), Y - float(centre[1])
    across, down = (x * cos + y * sin) / radius, (y * cos - x * sin) / radius
    if random.random() < 0.7:
        reach = np.hypot(across, down * random.uniform(1, 1.15))
    else:
        down *= random.uniform(0.65, 1)
        corner = random.uniform(0.01, 0.3)
        sides = [(np.abs(side) - 1 + corner).clip(0, None) for side in (across, down)]
        reach = np.where(sides[0] + sides[1] > 0, np.hypot(*sides) + 1 - corner, 0)
        reach = np.maximum(reach, np.maximum(np.abs(across), np.abs(down)))
    inner = random.uniform(0.6, 0.95)
    bearing = cv2.phase(across, down)
    steps = np.sort(random.uniform(inner, 1, random.integers(3, 12)))
    levels = random.normal(0, random.uniform(0.02, 0.2), (2, len(steps)))
    even, lit = (np.interp(reach, [inner - 0.02, *steps], [0, *one]).astype("f4") for one in levels)
    shade = 1 + even + lit * np.cos(bearing - random.uniform(0, 7))
    wall = (reach > inner) & (reach < steps[-2])
    if random.random() < 0.5:
        ribs = np.sin(bearing * int(random.integers(30, 200))) ** int(random.choice([1, 6]))
        shade += random.uniform(0.02, 0.16) * ribs * wall
    dish = floor * shade[..., None]
    if random.random() < 0.2:  # A painted rim.
        pattern = (3 * noise(random, log_uniform(random, 3, 30)) + random.uniform(-3, 5)).clip(0, 1)
        dish = mixed(dish, any_color(random), pattern * wall)
    for ring in random.choice(steps, random.integers(0, 3)):  # Glints.
        glint = (random.uniform(1, 3) - radius * np.abs(reach - ring)).clip(0, 1)
        dish = mixed(dish, 1.0, glint * (noise(random, 25) - 0.2).clip(0, 1))
    cover = ((1 - reach) * radius + 0.5).clip(0, 1).astype(np.float32)
    shadow = blurred(cover, log_uniform(random, 1, 15)) * random.uniform(0, 0.9)
    under = under * (1 - shadow[..., None])
    return under + (dish - under) * cover[..., None], reach, inner
