"""When a folder's images were taken."""

import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import numpy as np

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.base.files import read_text

FIRST_STAMP_NS = 10**9  # of a recording with no times: 0 would mean no stamp at all
MAX_STAMP_NS = 2**31 * 10**9  # a ROS header holds no more


def stamps_in_names(files: list[Path]) -> list[int] | None:
    """Nanoseconds, if every name is a time since 1970: in nanoseconds as EuRoC has it, or in seconds as TUM does."""
    if _all_named(files, r"\d{19}"):
        stamps = [int(file.stem) for file in files]
    elif _all_named(files, r"\d{1,10}\.\d{3,9}"):
        stamps = [int(Decimal(file.stem) * 10**9) for file in files]
    else:
        return None
    return stamps if max(stamps) < MAX_STAMP_NS else None


def stamps_of(folder: Path, files: list[Path], rate: float) -> list[int]:
    """Nanoseconds for each file: from the names, from KITTI's lists of times, or at `rate` Hz."""
    named = stamps_in_names(files)
    if named:
        return named
    listings = [folder / "times.txt", *(file.parent.parent / "timestamps.txt" for file in files[:1])]
    for listing in listings:
        if listing.is_file():
            return _listed(listing, files)
    return [FIRST_STAMP_NS + round(index * 1e9 / rate) for index in range(len(files))]


def _all_named(files: list[Path], pattern: str) -> bool:
    return bool(files) and all(re.fullmatch(pattern, file.stem, re.ASCII) for file in files)


def _listed(listing: Path, files: list[Path]) -> list[int]:
    count = len(files)
    lines = [line.partition("#")[0].strip() for line in read_text(listing).splitlines()]
    stamps = [_stamp(line, f"{listing}, line {number}") for number, line in enumerate(lines, 1) if line]
    if len(stamps) > count and _all_named(files, r"\d+") and int(files[-1].stem) < len(stamps):
        stamps = [stamps[int(file.stem)] for file in files]  # part of a sequence, whose images are numbered from 0
    if len(stamps) != count:
        raise InputError(
            f"{listing} has {len(stamps)} times for {count} images: give one time for each, or remove the file "
            "and give --rate"
        )
    if len(set(stamps)) < count:
        repeated = Counter(stamps).most_common(1)[0][0]
        raise InputError(f"{listing} gives two images the time {repeated / 1e9} s: write the times with more digits")
    return stamps


def _stamp(text: str, where: str) -> int:
    try:
        if ":" in text:
            stamp = int(np.datetime64(text.removesuffix("Z"), "ns").astype(int))
        else:
            stamp = round(Decimal(text) * 10**9)
    except (ValueError, ArithmeticError):
        stamp = -1
    if not 0 <= stamp < MAX_STAMP_NS:
        raise InputError(f"{where} is {text!r:.60}: give one time a line, in seconds or as 2011-09-26 13:02:25.96")
    return stamp
