"""What real cameras do. The base rig is 160x120, f = 200 and 0.1 m wide, before a reddish wall at 2 m."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from recordings import compressed, exposure, picture
from scenes import texture, wall

K = np.array([[200.0, 0, 79.5], [0, 200, 59.5], [0, 0, 1]])


def red(grey):
    return (grey[..., None] * np.array([0.4, 0.5, 1.0])).astype(np.uint8)


def info(tx=0.0, k=K, **changes):
    return {
        "width": 160,
        "height": 120,
        "distortion_model": "plumb_bob",
        "d": [0] * 5,
        "k": k,
        "r": np.eye(3),
        "p": np.c_[k, [tx, 0, 0]],
    } | changes


def infos(tx=-20.0, **changes):
    return info(**changes), info(tx, **changes)


@dataclass(frozen=True)
class Case:
    eyes: tuple = field(default_factory=lambda: tuple(map(red, wall())))
    infos: tuple = field(default_factory=infos)
    encode: object = picture
    encode_right: object = None
    parameters: dict = field(default_factory=dict)
    error: str = ""  # a pattern; then there is no depth
    dropped: bool = False  # the frame is unreadable, not just without depth
    skew: int = 0
    is_red: bool = True
    centre: tuple = (0, 0)  # the point that the middle of the image sees

    def exposure(self, stamp):
        return exposure(
            stamp,
            self.encode(self.eyes[0]),
            (self.encode_right or self.encode)(self.eyes[1]),
            self.infos,
            skew=self.skew,
        )


def converted(code, encoding):
    def encode(image):
        array = cv2.cvtColor(image, code)
        return picture(array.reshape(120, -1), width=160, encoding=encoding)

    return encode


def deep(bits, order="<"):
    return lambda image: picture(
        (image[..., 2].astype(int) << (bits - 8)).astype(f"{order}u2").view(np.uint8),
        width=160,
        encoding="mono16",
        is_bigendian=order == ">",
    )


def bayer(order):
    channels = np.tile(np.reshape(["bgr".index(letter) for letter in order], (2, 2)), (60, 80))
    return lambda image: picture(np.take_along_axis(image, channels[..., None], 2)[..., 0], encoding=f"bayer_{order}8")


def yuv(encoding, order):
    def encode(image):
        y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
        parts = {"Y": y[:, ::2], "y": y[:, 1::2], "U": u[:, ::2], "V": v[:, ::2]}
        return picture(np.dstack([parts[letter] for letter in order]).reshape(120, -1), width=160, encoding=encoding)

    return encode


def through_lens(model, d):
    """The wall as a distorting lens sees it."""
    pixels = np.dstack(np.indices((120, 160), np.float32)[::-1]).reshape(-1, 1, 2)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    ideal = undistort(pixels, K, np.array(d, float), R=np.eye(3), P=K).reshape(120, 160, 2) + np.float32(20)
    eyes = tuple(cv2.remap(red(eye), ideal, None, cv2.INTER_CUBIC) for eye in wall(10, 200, 160))
    return Case(eyes, infos(distortion_model=model, d=d))


def lower(rows):
    left, right = wall()
    return red(left), red(np.roll(right, rows, axis=0))


FULL_K = np.array([[400.0, 0, 159.5], [0, 400, 119.5], [0, 0, 1]])
WIDER_K = np.array([[200.0, 0, 159.5], [0, 200, 119.5], [0, 0, 1]])
FULL = {"width": 320, "height": 240}
TURNS = [cv2.Rodrigues(np.array([angle, 0, 0]))[0] for angle in (0.006, -0.006)]
RECTIFIED = Case(infos=(info(r=TURNS[0], d=[-0.2, 0, 0, 0, 0]), info(-20, r=TURNS[1], d=[-0.2, 0, 0, 0, 0])))
NEVER_CALIBRATED = {"k": np.zeros((3, 3)), "r": np.zeros(9), "width": 0, "height": 0, "d": []}
GREY = {"is_red": False}

CASES = {
    "plain": Case(),
    "Tx on the left": Case(infos=(info(20), info())),
    "no Tx": Case(infos=infos(0), error="no baseline.*`baseline`"),
    "no Tx, with a baseline": Case(infos=infos(0), parameters={"baseline": 0.1}),
    "swapped": Case(infos=infos(20), error="swapped"),
    "swapped, with a baseline": Case(infos=infos(20), parameters={"baseline": 0.1}, error="swapped"),
    "millimetres": Case(infos=infos(-20_000), error="100 m is implausible"),
    "never calibrated": Case(infos=infos(0, **NEVER_CALIBRATED), error="never calibrated"),
    "principal points differ": Case(tuple(map(red, wall(14))), (info(), info(-20, K - 4 * np.eye(3, k=2)))),
    "binning": Case(infos=infos(-40, k=FULL_K, binning_x=2, binning_y=2, **FULL)),
    "ROI": Case(
        infos=infos(k=WIDER_K, roi={"x_offset": 100, "y_offset": 30, "width": 160, "height": 120}, **FULL),
        centre=(0.2, -0.3),
    ),
    "half size": Case(infos=infos(-40, k=FULL_K, **FULL), error="160x120.*320x240.*`resized`"),
    "half size, scaled": Case(infos=infos(-40, k=FULL_K, **FULL), parameters={"resized": "scaled"}),
    "half size, cropped": Case(infos=infos(k=WIDER_K, **FULL), parameters={"resized": "cropped"}),
    "plumb_bob": through_lens("plumb_bob", [-0.2, 0.05, 0.001, 0, 0]),
    "rational_polynomial": through_lens("rational_polynomial", [0.1, 0, 0, 0, 0, 0.3, 0, 0]),
    "equidistant": through_lens("equidistant", [0.05, 0.01, 0, 0]),
    "empty D": Case(infos=infos(d=[], distortion_model="")),
    "rectified twice": replace(RECTIFIED, error="`rectified`"),
    "rectified, and said so": replace(RECTIFIED, parameters={"rectified": True}, centre=(0, 0.012)),
    "drifted": Case(lower(3)),
    "drifted too far": Case(lower(8), error="8.0 px apart"),
    "mono8": Case(encode=converted(cv2.COLOR_BGR2GRAY, "mono8"), **GREY),
    "8UC1": Case(encode=converted(cv2.COLOR_BGR2GRAY, "8UC1"), **GREY),
    "10 bits": Case(encode=deep(10), **GREY),
    "12 bits, big-endian": Case(encode=deep(12, ">"), **GREY),
    "rgb8": Case(encode=converted(cv2.COLOR_BGR2RGB, "rgb8")),
    "rgba8": Case(encode=converted(cv2.COLOR_BGR2RGBA, "rgba8")),
    "bgra8": Case(encode=converted(cv2.COLOR_BGR2BGRA, "bgra8")),
    **{f"bayer {order}": Case(encode=bayer(order)) for order in ("rggb", "bggr", "gbrg", "grbg")},
    "YUYV": Case(encode=yuv("yuv422_yuy2", "YUyV")),
    "UYVY": Case(encode=yuv("yuv422", "UYVy")),
    "padded rows": Case(encode=lambda image: picture(np.pad(image, ((0, 0), (0, 7), (0, 0))), width=160)),
    **{
        name: Case(encode=lambda image, name=name: compressed(image, ".jpg", name))
        for name in ("jpeg", "bgr8; jpeg compressed bgr8", "rgb8; jpeg compressed bgr8")
    },
    "png of rgb": Case(encode=lambda image: compressed(image[..., ::-1], format="rgb8; png compressed rgb8")),
    "one eye brighter": Case(encode_right=lambda image: picture(cv2.convertScaleAbs(image, alpha=1.3))),
    "one eye grey": Case(encode_right=converted(cv2.COLOR_BGR2GRAY, "mono8")),
    "truncated": Case(
        encode_right=lambda image: picture(image[:100], height=120), error="too few for 160x120", dropped=True
    ),
    "broken JPEG": Case(
        encode=lambda image: (lambda kind, fields: (kind, fields | {"data": fields["data"][:900]}))(
            *compressed(image, ".jpg", "jpeg")
        ),
        error="broken",
        dropped=True,
    ),
    "two sizes": Case(
        (red(texture(120, 160)), red(texture(60, 80))), error="80x60 but the left image is 160x120", dropped=True
    ),
    "too large": Case(
        encode=lambda image: picture(image, width=50_000, height=50_000), error="at most 8192", dropped=True
    ),
    "3 ms of skew": Case(skew=3 * 10**6),
}


def check(case, depth, image, points):
    """Messages of a frame that should have depth."""
    metres = np.frombuffer(depth.data, np.float32)
    assert np.isfinite(metres).mean() > 0.75
    assert abs(np.nanmedian(metres) - 2) < 0.02 and np.nanpercentile(np.abs(metres - 2), 99.5) < 0.15
    cloud = np.frombuffer(points.data, np.float32).reshape(120, 160, 4)
    assert np.allclose(np.nanmean(cloud[55:65, 75:85, :2], axis=(0, 1)), case.centre, atol=0.005)
    pixels = np.frombuffer(image.data, np.uint8).reshape(120 * 160, -1).mean(axis=0)
    assert np.allclose(pixels, (44, 55, 110), atol=12) if case.is_red else 60 < pixels[0] < 120
