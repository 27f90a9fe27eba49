"""The everyday words that the fast networks know through their ImageNet classes, for want of the careful one."""

import math

import numpy as np

from cortex_vision_ros.base.images import Array
from cortex_vision_ros.recognition.chances import softmax
from cortex_vision_ros.recognition.everyday import MEANINGS

# The ImageNet-1k classes that mean each word.
CLASSES = {
    "apple": (948,),
    "bag": (414, 636, 728, 748),
    "ball": (429, 430, 522, 574, 722, 768, 805, 852, 890),
    "banana": (954,),
    "basket": (588, 790),
    "book": (446, 917, 921),
    "bottle": (440, 585, 631, 680, 711, 720, 737, 804, 838, 898, 907),
    "bowl": (659, 666, 809),
    "box": (478, 519, 692, 709),
    "bread": (930, 931, 932),
    "broccoli": (937,),
    "brush": (696,),
    "bucket": (412, 463),
    "cabbage": (936, 938),
    "camera": (732, 759),
    "can": (473, 686),
    "candle": (470,),
    "clock": (409, 530, 892),
    "corn": (987, 998),
    "cucumber": (939, 943),
    "cup": (438, 441, 504, 572, 647, 967, 968, 969),
    "drill": (740,),
    "glasses": (836, 837),
    "hair dryer": (589,),
    "hammer": (587, 596),
    "hat": (515, 808),
    "iron": (606,),
    "keyboard": (508, 810, 878),
    "knife": (499, 623),
    "lamp": (619, 846),
    "laptop": (620, 681),
    "lemon": (951,),
    "lock": (507, 695),
    "mouse": (673,),
    "mushroom": (947, 992, 997),
    "orange": (950,),
    "pan": (544, 567, 909),
    "paper roll": (700, 999),
    "pen": (418, 563),
    "pepper": (945,),
    "phone": (487, 590, 605),
    "pillow": (721,),
    "pineapple": (953,),
    "pitcher": (505, 653, 725, 899, 901),
    "pizza": (963,),
    "plate": (868, 923),
    "remote control": (761,),
    "ruler": (769, 798),
    "sandwich": (933, 934, 965),
    "screen": (664, 782, 851),
    "screwdriver": (784,),
    "shoe": (502, 514, 630, 770, 774),
    "sock": (806,),
    "spatula": (813,),
    "spoon": (618, 910),
    "strawberry": (949,),
    "teapot": (849,),
    "teddy bear": (850,),
    "toaster": (859,),
    "umbrella": (879,),
    "vase": (738, 883),
    "wallet": (893,),
    "watch": (531, 826),
}
SHARPNESS = 1.5  # both networks were trained with smoothed labels, and so are too modest
SIZE_SOFTNESS = 0.12  # in the logarithm of length


def word_probabilities(logits: Array, length: float | None) -> dict[str, float]:
    """From 1000 ImageNet logits and the longest side in metres. What the words leave of 1 is the chance of none."""
    classes = softmax(SHARPNESS * logits)
    probabilities = {}
    for word, members in CLASSES.items():
        fit = math.exp(-0.5 * (MEANINGS[word].misfit(length) / SIZE_SOFTNESS) ** 2)
        probabilities[word] = fit * float(np.take(classes, members).sum())
    return probabilities
