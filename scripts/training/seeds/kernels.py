"""Laying seeds down so that they touch, and drawing one with its markings and its shading."""

import numba
import numpy as np

# The numbers that describe one seed. Lengths are halves, in pixels.
(
    X, Y, ANGLE, LENGTH, WIDTH, BEND, TAPER, BASE, ROUNDING, FLATNESS,
    MOTTLE, MOTTLE_GRAIN, MOTTLE_LEVEL, STRETCH, SPECKLE, WRINKLE, WRINKLE_GRAIN,
    CREASE, CREASE_WIDTH, CREASE_PLACE, CREASE_TONE, SPOT, SPOT_X, SPOT_Y, SPOT_TONE, TIP,
    GLOSS, SHINE, RIM, NOISE_X, NOISE_Y, COLOR, _, _, MARKING, _, _, FIELDS,
) = range(38)  # fmt: skip
OUTLINE_POINTS = 120
OVERSAMPLING = 2

kernel = numba.njit(fastmath=True, cache=True)


@kernel
def _point(seed, outline, number, share):
    """On its outline, or that share of the way there."""
    angle = 2 * np.pi * number / OUTLINE_POINTS - np.pi
    u, v = share * outline[number] * np.cos(angle), share * outline[number] * np.sin(angle)
    along = u * seed[LENGTH]
    across = (v * (1 + seed[TAPER] * u) + seed[BEND] * (u * u - 0.3)) * seed[WIDTH]
    cos, sin = np.cos(seed[ANGLE]), np.sin(seed[ANGLE])
    return seed[X] + along * cos - across * sin, seed[Y] + along * sin + across * cos


@kernel
def is_free(seed, outline, taken, share):
    for number in range(0, 2 * OUTLINE_POINTS, 5):
        x, y = _point(
            seed, outline, number % OUTLINE_POINTS, share * (1 - number // OUTLINE_POINTS / 2)
        )
        row, column = int(y * OVERSAMPLING), int(x * OVERSAMPLING)
        if 0 <= row < len(taken) and 0 <= column < len(taken) and taken[row, column]:
            return False
    return True


@kernel
def find_place(seed_io, outline, others, taken, heap, tries, share, alignment):
    """Anywhere, with no `tries`; or else against one of the `others`, as near to `heap` as that
    many tries find. `share` of its outline must be free."""
    side = len(taken) / OVERSAMPLING
    best, least = np.zeros(3), np.inf
    for _ in range(tries if tries and len(others) else 12):
        seed_io[ANGLE] = np.random.uniform(0, 2 * np.pi)
        if not (tries and len(others)):
            seed_io[X], seed_io[Y] = np.random.uniform(0, side), np.random.uniform(0, side)
            if is_free(seed_io, outline, taken, share):
                return True
            continue
        other = others[len(others) - 1 - int(len(others) * np.random.random() ** 2)]
        bearing = np.random.uniform(0, 2 * np.pi)
        if np.random.random() < alignment:
            seed_io[ANGLE] = other[ANGLE] + np.random.normal(0, 0.12)
            bearing = other[ANGLE] + np.pi * (np.random.randint(2) + 0.5) + np.random.normal(0, 0.5)
        farthest = 1.3 * (other[LENGTH] + seed_io[LENGTH])
        for distance in np.arange(other[WIDTH], farthest, 0.15 * seed_io[WIDTH]):
            seed_io[X] = other[X] + distance * np.cos(bearing)
            seed_io[Y] = other[Y] + distance * np.sin(bearing)
            if not (0 <= seed_io[X] < side and 0 <= seed_io[Y] < side):
                break
            if is_free(seed_io, outline, taken, share):
                away = np.hypot(seed_io[X] - heap[0], seed_io[Y] - heap[1])
                if away < least:
                    best[:], least = seed_io[:3], away
                break
    seed_io[:3] = best
    return least < np.inf


@kernel
def _noise(field, x, y):
    column, row = int(np.floor(x)), int(np.floor(y))
    right, down = x - column, y - row
    right, down = right * right * (3 - 2 * right), down * down * (3 - 2 * down)
    upper, lower = field[row & 1023], field[(row + 1) & 1023]
    first, second = column & 1023, (column + 1) & 1023
    above = upper[first] + right * (upper[second] - upper[first])
    return above + down * (lower[first] + right * (lower[second] - lower[first]) - above)


@kernel
def draw(seed, outline, number, light, field, colors_io, heights_io, labels_io, taken_io):
    """`light` is its direction, and the share of all light that comes from there."""
    cos, sin = np.cos(seed[ANGLE]), np.sin(seed[ANGLE])
    length, width = seed[LENGTH], seed[WIDTH]
    light_u, light_v = light[0] * cos + light[1] * sin, light[1] * cos - light[0] * sin
    half = np.sqrt(2 + 2 * light[2])
    most = 1.15 * outline.max()
    reach_x = most * (length * abs(cos) + 1.7 * width * abs(sin))
    reach_y = most * (length * abs(sin) + 1.7 * width * abs(cos))
    side = len(labels_io)
    for row in range(
        max(0, int((seed[Y] - reach_y) * OVERSAMPLING)),
        min(side, int((seed[Y] + reach_y) * OVERSAMPLING) + 1),
    ):
        for column in range(
            max(0, int((seed[X] - reach_x) * OVERSAMPLING)),
            min(side, int((seed[X] + reach_x) * OVERSAMPLING) + 1),
        ):
            x, y = (column + 0.5) / OVERSAMPLING - seed[X], (row + 0.5) / OVERSAMPLING - seed[Y]
            along, across = (x * cos + y * sin) / width, (y * cos - x * sin) / width
            u = along * width / length
            v = (across - seed[BEND] * (u * u - 0.3)) / max(0.2, 1 + seed[TAPER] * u)
            radius = np.sqrt(u * u + v * v) + 1e-6
            if radius > most:
                continue
            at = (np.arctan2(v, u) + np.pi) / (2 * np.pi) * OUTLINE_POINTS
            before = outline[int(at) % OUTLINE_POINTS]
            out = radius / (before + (at % 1) * (outline[(int(at) + 1) % OUTLINE_POINTS] - before))
            if out >= 1:
                continue
            tilt = out ** seed[FLATNESS]
            height = seed[BASE] + width * (0.6 + 0.7 * np.sqrt(1 - tilt * tilt))
            if height <= heights_io[row, column]:
                continue
            heights_io[row, column] = height
            labels_io[row, column] = number
            taken_io[row, column] = True

            slope = seed[ROUNDING] * tilt / (np.hypot(u * width / length, v) + 1e-6)
            normal_u, normal_v = slope * u * width / length, slope * v
            own_x, own_y = seed[NOISE_X], seed[NOISE_Y]
            rough_x = own_x + along * seed[WRINKLE_GRAIN]
            rough_y = own_y + across * seed[WRINKLE_GRAIN] / seed[STRETCH] ** 0.3
            normal_u += seed[WRINKLE] * _noise(field, rough_x, rough_y)
            normal_v += seed[WRINKLE] * _noise(field, rough_x + 99, rough_y)
            grain = seed[MOTTLE_GRAIN]
            patch = _noise(field, own_x + along * grain / seed[STRETCH], own_y + across * grain)
            marked = seed[MOTTLE] * min(max(2.5 * (patch - seed[MOTTLE_LEVEL]), 0), 1)
            marked = max(marked, min(max(seed[TIP] * (u - 0.35) * 2, 0), 1))
            tone = (
                1
                + seed[RIM] * out**4
                + seed[SPECKLE] * _noise(field, own_y + x * 0.8, own_x + y * 0.8)
            )
            tone += 0.6 * seed[SPECKLE] * _noise(field, own_y + along * 1.5, own_x + across * 1.5)
            wander = seed[CREASE_PLACE] + 0.07 * _noise(field, own_x + 2 * along, own_y)
            aside = (v - wander) / seed[CREASE_WIDTH]
            crease = seed[CREASE] * np.exp(-aside * aside) * min(1, 9 * (1 - abs(u)))
            normal_v -= seed[CREASE] * 0.5 * aside * np.exp(-aside * aside / 4)
            gap = np.hypot((u - seed[SPOT_X]) * 0.8, v - seed[SPOT_Y])
            spot = min(max((seed[SPOT] - gap) * 10, 0), 1)

            lean = normal_u * normal_u + normal_v * normal_v
            upward = np.sqrt(max(1 - lean, 0.0))
            facing = normal_u * light_u + normal_v * light_v + upward * light[2]
            shade = light[3] * max(facing, 0) / light[2] + (1 - light[3]) * (0.6 + 0.4 * upward)
            glint = seed[GLOSS] * min(max((facing + upward) / half, 0), 1) ** seed[SHINE]
            for channel in range(3):
                color = seed[COLOR + channel] + marked * (
                    seed[MARKING + channel] - seed[COLOR + channel]
                )
                color *= tone
                color += crease * (seed[CREASE_TONE] * (color + 0.1) - color)
                color += spot * (seed[SPOT_TONE] * (0.4 * color + 0.5) - color)
                colors_io[row, column, channel] = color * shade**0.6 + glint


@kernel
def start_from(seed):
    np.random.seed(seed)
