"""The networks that people use, traced and scripted, against PyTorch."""

import pytest

from harness import AVX2, NETWORK_TOLERANCE
from networks import CONVOLUTIONAL_CLASSIFIERS, build, with_sample
from scripting import check_scripted, check_traced


@pytest.mark.parametrize("name", with_sample("squeezenet1_1"))
def test_traced(name, tmp_path):
    check_traced(*build(name), tmp_path, variants=[AVX2], tolerance=NETWORK_TOLERANCE)


@pytest.mark.parametrize("name", with_sample("resnet18", names=CONVOLUTIONAL_CLASSIFIERS))
def test_scripted(name, tmp_path):
    check_scripted(*build(name), tmp_path, variants=[AVX2], tolerance=NETWORK_TOLERANCE)
