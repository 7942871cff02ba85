import numpy as np
import pytest

from livecam.sinks.yuv import to_yuv420


@pytest.mark.parametrize("seed", range(30))
def test_any_size_is_converted_as_bt709_says(seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, 256, (*random.integers(1, 80, 2), 3), np.uint8)
    even = np.pad(image, ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)), "edge") / 255
    height, width = even.shape[:2]
    luma = even @ [0.0722, 0.7152, 0.2126]
    chroma = (even[..., 0] - luma) / 1.8556, (even[..., 2] - luma) / 1.5748
    halved = [one.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3)) for one in chroma]
    exact = np.append(16 + 219 * luma, 128 + 224 * np.array(halved)).reshape(-1, width)
    assert np.abs(to_yuv420(image) - exact).max() < 0.52
