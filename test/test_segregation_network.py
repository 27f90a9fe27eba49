"""The network's kernels and its weights."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RIG, table
from torch.nn import functional

from cortex_vision_ros.segregation import network, wiring
from cortex_vision_ros.segregation.classifiers import CLASSIFIERS_FILE, load_classifier
from cortex_vision_ros.segregation.cloud import cloud_of
from cortex_vision_ros.segregation.features import FEATURES, features_of
from cortex_vision_ros.stereo.depth import Depth


def answer_by_torch(features):
    with np.load(network.WEIGHTS_FILE) as file:
        saved = dict(file)

    def convolve(name, maps):
        layer = wiring.LAYERS[name]
        weight = torch.from_numpy(saved[f"{name}.weight"]).float().permute(3, 2, 0, 1)
        if layer.side > 1:
            maps = functional.pad(maps, (1, layer.side - 2, 1, layer.side - 2))
        maps = functional.conv2d(maps, weight, torch.from_numpy(saved[f"{name}.bias"]).float(), layer.stride)
        return maps.relu() if layer.rectified else maps

    def add(fine, other):
        if other.shape != fine.shape:
            other = functional.interpolate(other, scale_factor=2)
        return fine + other[..., : fine.shape[2], : fine.shape[3]]

    return wiring.forward(torch.from_numpy(features).permute(2, 0, 1)[None], convolve, add)


@settings(max_examples=12)
@given(st.integers(1, 45), st.integers(1, 45))
@pytest.mark.slow
def test_the_kernels_agree_with_torch_at_any_size(rows, columns):
    features = np.random.default_rng(0).normal(0, 0.5, (rows, columns, len(FEATURES))).astype(np.float32)
    answer = answer_by_torch(features)
    expected = functional.pixel_shuffle(answer[:, : wiring.TO_MIDDLE.start], 2).sigmoid()[0, :, :rows, :columns]
    evidence = network.load_network().evidence(features)
    assert np.allclose(evidence[..., : network.PERSON], expected.permute(1, 2, 0), atol=1e-3)
    assert np.allclose(evidence[::2, ::2, network.PERSON], answer[0, wiring.PERSON][0].sigmoid(), atol=1e-3)
    to_middle = answer[0, wiring.TO_MIDDLE].permute(1, 2, 0).numpy() * wiring.SITES_PER_UNIT
    assert np.allclose(evidence[::2, ::2, network.TO_MIDDLE_X :], to_middle + 0.5, atol=1e-2)


def test_the_mirror_images_answer_is_turned_back_onto_the_views():
    left, _, depth, _ = table()
    features = features_of(cloud_of(left, Depth(depth), RIG), None)
    plain = network.load_network().evidence(features)
    both = (plain + network.load_network().evidence_from_mirror(features)) / 2
    assert not np.array_equal(plain, both)
    on_things = plain[..., network.FIGURE] > 0.5
    for channel in set(range(plain.shape[2])) - {network.PERSON}:  # there is none on this table
        where = on_things if channel >= network.TO_MIDDLE_X else on_things & (plain[..., channel] > 0.5)
        assert np.abs(both - plain)[where, channel].mean() < 0.15 * np.abs(plain[where, channel]).mean()


def test_weights_say_what_they_were_fitted_on_and_are_refused_for_other_features(tmp_path):
    with np.load(network.WEIGHTS_FILE) as file:
        saved = dict(file)
    assert "rendered" in str(saved["fitted_on"])
    assert json.loads(CLASSIFIERS_FILE.read_text())["fitted_on"] == str(saved["fitted_on"])
    np.savez(tmp_path / "other.npz", **saved | {"features": FEATURES[::-1]})
    with pytest.raises(RuntimeError, match="other features"):
        network.load_network(tmp_path / "other.npz")
    with pytest.raises(RuntimeError, match="other features"):
        load_classifier("pair", ("border",))
