import av
import cv2
import numpy as np

import livecam
from livecam.sinks.encoder import Encoder
from livecam.sinks.yuv import to_yuv420
from tests.support import SAMPLES


def size_and_psnr(images, is_flat):
    encoder = Encoder(images[0].shape[1::-1], 30, 23, low_latency=False, is_flat=is_flat)
    packets = [p for n, image in enumerate(images) for p in encoder.encode(image, n / 30, 1 / 30)]
    packets += encoder.finish()
    decoder = av.CodecContext.create("h264", "r")
    decoder.extradata = encoder.stream.codec_context.extradata
    frames = [frame.to_ndarray() for one in [*packets, None] for frame in decoder.decode(one)]
    psnr = cv2.PSNR(np.vstack(frames), np.vstack([to_yuv420(image) for image in images]))
    return sum(packet.size for packet in packets), psnr


def test_the_settings_for_flat_colour_keep_size_and_sharpness():
    results = livecam.process(SAMPLES / "field.mp4", detector="off", duration=2)
    images = [result.image for result in results]
    (usual_size, usual_psnr), (size, psnr) = (size_and_psnr(images, flat) for flat in (False, True))
    assert size != usual_size
    assert size < 1.1 * usual_size
    assert psnr > usual_psnr - 0.3
