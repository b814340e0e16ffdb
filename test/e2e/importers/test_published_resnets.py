"""ResNets with published weights, on a real photograph."""

import json

import pytest
import skimage.data
import timm
import torch
from PIL import Image
from timm.data import ImageNetInfo
from torchvision.transforms._presets import ImageClassification

from harness import NETWORK_TOLERANCE, assert_matches, compile_library, export, reference, tcc


@pytest.mark.parametrize("name", ["resnet18", pytest.param("resnet50", marks=pytest.mark.slow)])
def test_a_resnet_names_the_cat_as_pytorch_does(name, tmp_path):
    try:
        network = timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"cannot download the weights: {error}")
    photo, names = tmp_path / "cat.jpg", ImageNetInfo().label_descriptions()
    Image.fromarray(skimage.data.chelsea()).save(photo)
    (tmp_path / "names.txt").write_text("\n".join(names))
    x = ImageClassification(crop_size=224)(Image.open(photo))[None]
    expected = reference(network, [x])

    library = compile_library(export(network, [x], tmp_path / "model.pt2"))
    assert_matches(library(x), expected, NETWORK_TOLERANCE)

    done = tcc("predict", library.path, photo, "--classes", tmp_path / "names.txt", "--json")
    top, wanted = json.loads(done.stdout)[0]["top"], torch.softmax(expected[0][0], 0).topk(5)
    assert [item["name"] for item in top] == [names[index] for index in wanted.indices]
    assert [item["probability"] for item in top] == pytest.approx(wanted.values.tolist(), abs=1e-3)
    assert "cat" in top[0]["name"]

    facts = json.loads(tcc("inspect", library.path, "--json").stdout)
    assert library.path.stat().st_size < facts["weights_bytes"] + 1e6
    assert facts["workspace_bytes"] < 16e6
