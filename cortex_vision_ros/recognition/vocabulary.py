"""Everyday words, from the networks' ImageNet classes and from how large a thing really is.

Size settles what a picture cannot: a bucket that fits in a hand is a cup.
"""

import numpy as np
from scipy import special

from cortex_vision_ros.base.images import Array

# A word, the ImageNet-1k classes that mean it, and the least and greatest length in centimetres of such a thing.
_WORDS: list[tuple[str, tuple[int, ...], int, int]] = [
    ("apple", (948,), 5, 11),
    ("bag", (414, 636, 728, 748), 20, 70),
    ("ball", (429, 430, 522, 574, 722, 768, 805, 852, 890), 3, 30),
    ("banana", (954,), 10, 26),
    ("basket", (588, 790), 20, 70),
    ("book", (446, 917, 921), 15, 35),
    ("bottle", (440, 585, 631, 680, 711, 720, 737, 804, 838, 898, 907), 8, 38),
    ("bowl", (659, 666, 809), 11, 35),
    ("box", (478, 519, 692, 709), 6, 70),
    ("bread", (930, 931, 932), 8, 60),
    ("broccoli", (937,), 8, 22),
    ("brush", (696,), 12, 35),
    ("bucket", (412, 463), 26, 70),
    ("cabbage", (936, 938), 12, 28),
    ("camera", (732, 759), 8, 22),
    ("can", (473, 686), 5, 17),
    ("candle", (470,), 4, 30),
    ("clock", (409, 530, 892), 8, 45),
    ("corn", (987, 998), 12, 28),
    ("cucumber", (939, 943), 12, 38),
    ("cup", (438, 441, 504, 572, 647, 967, 968, 969), 5, 16),
    ("drill", (740,), 13, 35),
    ("glasses", (836, 837), 11, 18),
    ("hair dryer", (589,), 18, 32),
    ("hammer", (587, 596), 20, 42),
    ("hat", (515, 808), 22, 50),
    ("iron", (606,), 20, 33),
    ("keyboard", (508, 810, 878), 25, 50),
    ("knife", (499, 623), 14, 38),
    ("lamp", (619, 846), 20, 70),
    ("laptop", (620, 681), 24, 45),
    ("lemon", (951,), 4, 11),
    ("lock", (507, 695), 4, 11),
    ("mouse", (673,), 7, 14),
    ("mushroom", (947, 992, 997), 3, 14),
    ("orange", (950,), 5, 11),
    ("pan", (544, 567, 909), 20, 55),
    ("paper roll", (700, 999), 9, 30),
    ("pen", (418, 563), 10, 17),
    ("pepper", (945,), 7, 15),
    ("phone", (487, 590, 605), 10, 18),
    ("pillow", (721,), 30, 80),
    ("pineapple", (953,), 15, 38),
    ("pitcher", (505, 653, 725, 899, 901), 15, 36),
    ("pizza", (963,), 15, 42),
    ("plate", (868, 923), 15, 45),
    ("remote control", (761,), 11, 26),
    ("ruler", (769, 798), 15, 52),
    ("sandwich", (933, 934, 965), 8, 25),
    ("screen", (664, 782, 851), 30, 130),
    ("screwdriver", (784,), 10, 32),
    ("shoe", (502, 514, 630, 770, 774), 15, 36),
    ("sock", (806,), 12, 42),
    ("spatula", (813,), 20, 38),
    ("spoon", (618, 910), 12, 38),
    ("strawberry", (949,), 2, 6),
    ("teapot", (849,), 15, 30),
    ("teddy bear", (850,), 12, 70),
    ("toaster", (859,), 20, 42),
    ("umbrella", (879,), 22, 120),
    ("vase", (738, 883), 14, 55),
    ("wallet", (893,), 8, 20),
    ("watch", (531, 826), 4, 12),
]
# What the networks take these for when they cannot tell the scale. They count only where the size is known.
_BY_SIZE_ALONE: list[tuple[str, tuple[int, ...], int, int]] = [
    ("cup", (412, 463), 5, 14),
    ("pitcher", (412, 463, 647), 17, 26),
    ("drill", (491,), 13, 28),
]

WORDS = sorted({word for word, *_ in _WORDS})
SHARPNESS = 1.5  # both networks were trained with smoothed labels, and so are too modest
OTHER_SHARE = 0.5  # of the other classes' probability that stands for `unknown`; the rest is too large for any table
SIZE_SOFTNESS = 0.12  # in the logarithm of length


def word_probabilities(logits: Array, length: float | None) -> dict[str, float]:
    """From 1000 ImageNet logits and the longest side in metres. What the words leave of 1 is the chance of none."""
    classes = special.softmax(SHARPNESS * logits)
    odds = dict.fromkeys(WORDS, 0.0)
    explained = np.zeros(len(classes))
    meanings = _WORDS + _BY_SIZE_ALONE if length else _WORDS
    for word, members, least_cm, greatest_cm in meanings:
        fit = _size_fit(length, least_cm, greatest_cm)
        odds[word] += float(fit * classes[list(members)].sum())
        explained[list(members)] += fit
    unexplained = float(classes @ np.maximum(1 - explained, 0))
    if length:
        unexplained *= OTHER_SHARE
    total = sum(odds.values()) + unexplained
    return {word: value / total for word, value in odds.items()}


def _size_fit(length: float | None, least_cm: int, greatest_cm: int) -> np.float64:
    """1 within the range, or where the length is unknown, and falling off outside it."""
    log_ratio = 0.0
    if length:
        log_ratio = max(np.log(least_cm / 100 / length), np.log(length * 100 / greatest_cm), 0)
    return np.exp(-0.5 * (log_ratio / SIZE_SOFTNESS) ** 2)
