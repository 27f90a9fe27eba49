"""The typed messages between the nodes match their dataclasses, and carry them whole."""

import dataclasses
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import NoneType
from typing import get_args, get_origin, get_type_hints

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from scenes import RIG, table

from cortex_vision_ros import Pipeline, Recogniser
from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.faults import Fault, FaultCode
from cortex_vision_ros.base.images import Array
from cortex_vision_ros.camera.retina import Frame
from cortex_vision_ros.graph import STEPS, WRITERS
from cortex_vision_ros.messages import interfaces
from cortex_vision_ros.messages.conversion import from_bytes, to_bytes
from cortex_vision_ros.messages.details import (
    DETAILS,
    IMAGE_TOPICS,
    PRODUCT_HINTS,
    decode_details,
    encode_details,
    product_of,
)
from cortex_vision_ros.messages.topics import encode
from cortex_vision_ros.messages.types import serialise
from cortex_vision_ros.motion.body import Body
from cortex_vision_ros.nodes.subscriptions import ros_type
from cortex_vision_ros.percept import Percept

# The fields that no message has, since they are large or are code, and no other node reads them.
NOT_SENT = {
    "Attention": {"saliency"},
    "Depth": {"disparity", "layers"},
    "Gist": {"conspicuity", "cells"},
    "ProtoObject": {"points"},
    "StereoRig": {"sized"},
    "World": {"map", "anchor"},
}
NAMED_TYPES = {
    bool: "bool",
    int: "int64",
    float: "float64",
    str: "string",
    Array: "Array",
    Fault: "Fault",
    tuple[str, float]: "Hypothesis",
}
NESTED_TYPES = {tuple[int, int]: "Interval", tuple[float, float]: "Pixel"}
READS = [(step, read.product) for step in STEPS for read in step.reads if read.product in WRITERS]
PRODUCTS = sorted({product for step, product in READS if WRITERS[product].node != step.node})


def sent_fields(result_class):
    not_sent = NOT_SENT.get(result_class.__name__, ())
    return {name: hint for name, hint in get_type_hints(result_class).items() if name not in not_sent}


def dataclasses_in(hint):
    if dataclasses.is_dataclass(hint):
        return {hint}.union(*map(dataclasses_in, sent_fields(hint).values()))
    return set().union(*map(dataclasses_in, get_args(hint)))


CLASSES = sorted(set().union(*(dataclasses_in(PRODUCT_HINTS[product]) for product in PRODUCTS)), key=repr)


def msg_type_of(hint, is_nested=False):
    """As a .msg file spells it."""
    if hint in NAMED_TYPES:
        return NAMED_TYPES[hint]
    if dataclasses.is_dataclass(hint):
        return hint.__name__
    parts = get_args(hint)
    item = msg_type_of(parts[0], is_nested=True)
    if is_nested:
        return f"{item}List" if get_origin(hint) is list else NESTED_TYPES[hint]
    if NoneType in parts:
        return f"{item}[<=1]"
    return f"{item}[]" if get_origin(hint) is list or ... in parts else f"{item}[{len(parts)}]"


def lines_of(message):
    lines = [
        line.partition("#")[0].strip()
        for line in interfaces.definitions(interfaces.source_folder())[message].splitlines()
    ]
    return {line for line in lines if line}


def example_of(hint, is_full, numbers):
    """A value of that type in which no two numbers are equal. Unless full, what can be is None or empty."""
    number = next(numbers)
    simple = {
        bool: is_full,
        int: 2**62 + number,
        float: number + 0.1 if is_full else np.inf,
        str: f"café {number}",
        Array: np.array([[number, np.nan, -1.5]] * 2, np.float32).T if is_full else np.zeros((3, 2), np.uint16),
        Fault: Fault(FaultCode.COVERED, f"fault {number}"),
    }
    if hint in simple:
        return simple[hint]
    if dataclasses.is_dataclass(hint):
        return hint(**{name: example_of(part, is_full, numbers) for name, part in sent_fields(hint).items()})
    parts = get_args(hint)
    if NoneType in parts:
        return example_of(parts[0], is_full, numbers) if is_full else None
    if get_origin(hint) is list or ... in parts:
        parts = [parts[0]] * 2 if is_full else []
    return get_origin(hint)(example_of(part, is_full, numbers) for part in parts)


def assert_alike(ours, theirs):
    if dataclasses.is_dataclass(theirs):
        assert type(ours) is type(theirs)
        for name in sent_fields(type(theirs)):
            assert_alike(getattr(ours, name), getattr(theirs, name))
    elif isinstance(theirs, list | tuple):
        assert type(ours) is type(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, np.ndarray):
        assert ours.dtype == theirs.dtype and ours.flags.writeable and np.array_equal(ours, theirs, equal_nan=True)
    elif isinstance(theirs, Fault):
        assert ours == theirs and ours.code is theirs.code
    else:
        assert ours == theirs and not isinstance(ours, np.generic)


@pytest.mark.parametrize("result_class", CLASSES)
def test_a_message_has_its_dataclass_s_fields(result_class):
    expected = {f"{msg_type_of(hint)} {name}" for name, hint in sent_fields(result_class).items()}
    assert lines_of(result_class.__name__) == expected


def test_details_has_a_field_for_each_product_that_another_node_reads():
    products = {f"{msg_type_of(PRODUCT_HINTS[product])} {product}" for product in PRODUCTS}
    images = {"string[] images", "SharedImage[] shared", "string machine"}
    assert lines_of("Details") == products | images | {"int64 stamp", "int64 number", "string product"}


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("result_class", CLASSES)
def test_a_dataclass_survives_the_round_trip_through_ros_s_own_class(ros, result_class, is_full):
    result = example_of(result_class, is_full, itertools.count())
    data = to_bytes(result)
    message = deserialize_message(data, ros_type(f"{interfaces.PACKAGE}/msg/{result_class.__name__}"))
    from_ros = serialize_message(message)[: len(data)]  # rclpy's buffer can be longer than what it wrote
    assert_alike(from_bytes(result_class, from_ros), result)


@pytest.mark.parametrize("present", [[], ["config"]])
def test_a_copy_that_lacks_the_definitions_says_so(tmp_path, present):
    root = Path(__file__).parents[1]
    for name in ["cortex_vision_ros", *present]:
        shutil.copytree(root / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    code = "from cortex_vision_ros.messages.types import typestore; typestore()"
    log = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stderr
    assert re.search(f"InputError: {tmp_path}.* is missing.*interfaces/ from the repository", log)


def sent(product, percept):
    message = decode_details(product, encode_details(product, percept, 7))
    assert (message.stamp, message.number) == (percept.frame.stamp, 7)
    return product_of(message, {name: encode(IMAGE_TOPICS[product][name], percept) for name in message.images})


@pytest.mark.parametrize("body", [Body(mask=table()[3] == 3), Body(fault=Fault(FaultCode.NO_BODY, "no arm"))])
def test_every_product_crosses_to_another_process_whole(body):
    pipeline = Pipeline(RIG, Recogniser("cortical"))
    pipeline.process(*table()[:2])
    percept = pipeline.process(*table(pan=0.02)[:2], body=body)
    for product in PRODUCTS:
        assert_alike(sent(product, percept), getattr(percept, product))


def test_an_empty_list_is_not_taken_for_none_nor_an_unread_image_for_an_empty_one():
    left, right, _, _ = table()
    percept = Percept(Frame(5, left, right, rig=RIG), detections=[])
    assert sent("detections", percept) == [] and sent("grasp_plan", percept) is None
    data = encode_details("frame", percept, 0)
    assert len(data) < 2000
    frame = product_of(decode_details("frame", data), {"left": encode("left/image_rect", percept)})
    assert frame.right is None and frame.rig is sent("frame", percept).rig


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (serialise("std_msgs/msg/String", {"data": "{}"}), "_details/motion has a message that cannot be read"),
        (serialise(DETAILS, {"product": "gist"}), "_details/motion has a message about 'gist'"),
        (serialise(DETAILS, {"product": "motion", "motion": [{"thumbnail": {"dtype": "real"}}]}), "dtype 'real'"),
    ],
    ids=["another type", "another product", "no array"],
)
def test_a_stranger_s_message_is_refused_by_name(data, named):
    with pytest.raises(InputError, match=f"{named}.*keep other publishers off"):
        product_of(decode_details("motion", data), {})
