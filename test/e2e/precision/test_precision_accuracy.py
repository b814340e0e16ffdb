"""Lower precision on trained networks and real data. Run with -s to see the figures."""

import random
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import timm
import torch
from onnxruntime import GraphOptimizationLevel
from PIL import Image
from torchvision.transforms import v2

from harness import ROOT, compile_library, export, reference
from make_demo import read_split
from onnx_models import export_onnx, runtime_session, with_unsigned_weights
from zoo.quantize import quantize_onnx

pytestmark = pytest.mark.slow

FASHION = Path("/usr/share/datasets/fashion-mnist")
CALIBRATION_PHOTOS = ["astronaut.png", "coffee.png", "motorcycle_left.png", "grass.png"]
TEST_PHOTOS = ["chelsea.png", "rocket.jpg", "camera.png", "coins.png", "brick.png", "retina.jpg"]


@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
def test_fashion_mnist_keeps_its_accuracy(tmp_path):
    model = tmp_path / "fashion.pt2"
    model.symlink_to(ROOT / "examples" / "demo" / "fashion.pt2")
    np.save(tmp_path / "train.npy", read_split(FASHION, "train")[0][:500] / 255)
    images, labels = read_split(FASHION, "t10k")

    def accuracy(*flags):
        library = compile_library(model, "--input-shape", "10000x1x28x28", *flags)
        return 100 * (library(images / 255)[0].argmax(1) == labels).double().mean().item()

    f32, bf16 = accuracy(), accuracy("--precision", "bf16")
    int8 = accuracy("--precision", "int8", "--calibration", tmp_path / "train.npy")
    print(f"f32 {f32:.2f}%, bf16 {bf16:.2f}%, int8 {int8:.2f}%")
    assert f32 > 85 and bf16 >= f32 - 0.1 and int8 >= f32 - 0.5


def crops(names, count):
    prepare = v2.Compose([v2.Resize(224), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    normalize = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    draw, images = random.Random(0), []
    for name in names * count:
        photo = Image.open(Path(skimage.data.data_dir) / name).convert("RGB")
        side = int(min(photo.size) * draw.uniform(0.6, 1))
        left, top = (draw.randint(0, extent - side) for extent in photo.size)
        images.append(normalize(prepare(photo.crop((left, top, left + side, top + side)))))
    return torch.stack(images)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_a_resnet_in_int8_is_as_close_to_f32_as_in_onnx_runtime(name, tmp_path):
    try:
        network = timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"cannot download the weights: {error}")
    calibration, photos = crops(CALIBRATION_PHOTOS, 4), crops(TEST_PHOTOS, 4)
    np.save(tmp_path / "calibration.npy", calibration)
    expected = reference(network, [photos])[0]

    def error(run):
        actual = torch.cat([torch.as_tensor(run(x)[0]) for x in photos.split(1)])
        return ((actual - expected).norm() / expected.norm()).item()

    path = export(network, [photos[:1]], tmp_path / "model.pt2")
    library = compile_library(
        path, "--precision", "int8", "--calibration", tmp_path / "calibration.npy"
    )
    path = tmp_path / "model.onnx"
    export_onnx(network, [photos[:1]], path, input_names=["x"], external_data=False)
    path = quantize_onnx(path, tmp_path / "int8.onnx", calibration.numpy()[:, None, None])
    session = runtime_session(with_unsigned_weights(path), GraphOptimizationLevel.ORT_ENABLE_ALL)
    own, peer = error(library), error(lambda x: session.run(None, {"x": x.numpy()}))

    torch.save(network.state_dict(), tmp_path / "weights.pt")
    size = library.path.stat().st_size / (tmp_path / "weights.pt").stat().st_size
    print(f"{name}: tcc {own:.2%}, ONNX Runtime {peer:.2%}; {size:.1%} of the checkpoint's size")
    assert own <= peer and size <= 0.3
