"""Depth beside OpenCV's StereoBM and SGBM, on this machine.

    python benchmarks/depth.py [LEFT RIGHT] [--max-disparity N]

With no rectified pair of your own it uses Middlebury's Motorcycle, and also gives errors, memory and start-up time.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from common import in_pixels, race, sgbm
from skimage.data import stereo_motorcycle

from cortex_vision_ros import estimate_disparity
from cortex_vision_ros.base.images import grey, read_image

FOOTPRINT = """
import time; start = time.perf_counter()
import re, numpy as np, cortex_vision_ros as cortex
def megabytes(field): return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
whole = np.random.default_rng(0).integers(0, 256, (1080, 2020, 3), np.uint8)
cortex.estimate_disparity(whole[:480, :640], whole[:480, 20:660])
print(f"first disparity {time.perf_counter() - start:.2f} s after start")
idle = megabytes("VmRSS")
cortex.estimate_disparity(whole[:, :1920], whole[:, 100:], 256)
print(f"1920x1080x256 takes {megabytes('VmHWM') - idle:.0f} MB over the idle process")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pair", nargs="*", type=Path)
    parser.add_argument("--max-disparity", type=int, default=64, help="a multiple of 16")
    options = parser.parse_args()
    left, right, truth = (*map(read_image, options.pair), None) if options.pair else stereo_motorcycle()
    reach = options.max_disparity
    matchers = {
        "StereoBM": lambda: in_pixels(cv2.StereoBM_create(reach, 15).compute(grey(left), grey(right))),
        "SGBM 3-way": lambda: sgbm(left, right, reach),
        "fast": lambda: estimate_disparity(left, right, reach),
        "fine": lambda: estimate_disparity(left, right, reach, "fine"),
    }
    for name, milliseconds in race(matchers).items():
        disparity = matchers[name]()
        line = f"{name:<12}{milliseconds:7.1f} ms  {np.isfinite(disparity).mean():4.0%} covered"
        errors = None if truth is None else np.abs(disparity - truth)
        print(
            line
            if errors is None
            else f"{line}  {np.mean(errors[np.isfinite(errors)] > 2):5.1%} of those off by over 2 px"
        )
    if truth is not None:
        subprocess.run([sys.executable, "-c", FOOTPRINT], check=True)


if __name__ == "__main__":
    main()
