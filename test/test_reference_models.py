"""Each model that is written out here gives what its makers' library does, from the same weights.

Segregation's network is checked against torch in test_segregation_network.py.
"""

import sys
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from skimage import data

from cortex_vision_ros.networks import encoder, features, siglip
from cortex_vision_ros.networks.weights import SIGLIP, weights_file
from cortex_vision_ros.teaching.views import ObjectView, unit

pytestmark = pytest.mark.slow

PICTURES = np.array(
    [cv2.resize(rgb[..., ::-1], (224, 224), interpolation=cv2.INTER_AREA) for rgb in (data.coffee(), data.chelsea())]
)
PHRASES = ["cup", "the red box", "cat", "hand", "bottle of glue", "person", "orange", "can of tomato soup"]
TORCHVISION_PARTS = (
    "",
    ".datasets",
    ".models.feature_extraction",
    ".ops.misc",
    ".transforms",
    ".transforms.functional",
)


def normalised(mean, deviation):
    rgb = (PICTURES[..., ::-1] / 255 - mean) / deviation
    return torch.from_numpy(rgb).float().permute(0, 3, 1, 2)


@pytest.fixture(scope="module")
def by_transformers():
    from transformers import SiglipConfig, SiglipModel

    config = SiglipConfig(text_config={"vocab_size": 256_000})
    model = SiglipModel.from_pretrained(Path(weights_file(SIGLIP)).parent, config=config, local_files_only=True)
    tokens = encoder.tokenise([encoder.caption(phrase) for phrase in PHRASES])
    with torch.inference_mode():
        output = model.eval()(input_ids=torch.tensor(tokens), pixel_values=normalised(0.5, 0.5))
    return {"pictures": unit(output.image_embeds.numpy()), "phrases": unit(output.text_embeds.numpy())}


def test_the_image_tower_in_floats_is_that_of_transformers(by_transformers):
    tower = siglip.ImageTower(weights_file(SIGLIP), int8=False)
    assert np.array([tower(picture) for picture in PICTURES]) == pytest.approx(by_transformers["pictures"], abs=1e-5)


def test_the_image_encoder_in_eight_bits_is_near_it(by_transformers):
    for picture, expected in zip(PICTURES, by_transformers["pictures"], strict=True):
        assert encoder.load_encoder().encode(ObjectView(picture)) @ expected > 0.995


def test_a_phrase_is_encoded_as_by_transformers(by_transformers):
    tokens = encoder.tokenise([encoder.caption(phrase) for phrase in PHRASES[:2]])
    assert siglip.text_vectors(weights_file(SIGLIP), tokens, int8=False) == pytest.approx(
        by_transformers["phrases"][:2], abs=1e-5
    )


def test_a_list_of_phrases_in_eight_bits_is_near_that(by_transformers):
    cosines = (encoder.encode_phrases(PHRASES) * by_transformers["phrases"]).sum(axis=1)
    assert cosines.min() > 0.998


@pytest.fixture
def timm(monkeypatch):
    """It imports torchvision, which does not load beside torch's CPU build, and which its MobileNets never call."""
    stand_in = MagicMock(FrozenBatchNorm2d=type("FrozenBatchNorm2d", (), {}))
    for part in TORCHVISION_PARTS:
        monkeypatch.setitem(sys.modules, f"torchvision{part}", stand_in)
    return pytest.importorskip("timm", reason="run `make test`, or `pip install --no-deps timm`")


@pytest.mark.parametrize("index", range(len(features.NETWORKS)))
def test_a_mobilenet_is_that_of_timm(timm, index):
    weights = features.NETWORKS[index]
    model = timm.create_model(weights.repository.removeprefix("timm/"), pretrained=False).eval()
    model.load_state_dict(load_file(weights_file(weights)))
    pixels = normalised(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    with torch.inference_mode():
        expected = model.forward_head(model.forward_features(pixels), pre_logits=True).numpy()
    assert features.run_networks(PICTURES)[index] == pytest.approx(expected, abs=1e-3)
