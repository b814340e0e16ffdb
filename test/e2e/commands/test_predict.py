"""tcc predict: images as people save them, torchvision's preprocessing, arrays and class names."""

import json
import random
import shutil
import struct
import zlib

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image, ImageOps
from torchvision import transforms

from harness import ROOT, export, tcc, tcc_error

DEMO = ROOT / "examples" / "demo"
SIDE = 14
IMAGENET = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
DEFAULT_STEPS = [transforms.Resize(16), transforms.CenterCrop(SIDE)]
CAT = Image.fromarray(skimage.data.chelsea()).resize((75, 51))


def predict(*arguments, status=0):
    return json.loads(tcc("predict", *arguments, "--json", status=status).stdout)


def scores_of(sample):
    return np.array([item["score"] for item in sorted(sample["top"], key=lambda i: i["class"])])


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Compiles a model whose scores are its input, which shows what predict has fed it."""
    folder = tmp_path_factory.mktemp("mirror")

    def compile_for(*shape, flags=()):
        name = "x".join(map(str, shape)) + "".join(flags)
        if not (folder / f"{name}.so").exists():
            model = export(lambda x: x.flatten(1) * 1, [torch.zeros(shape)], folder / "model.pt2")
            tcc("compile", model, "-o", folder / f"{name}.so", *flags)
        return folder / f"{name}.so"

    return compile_for


def assert_fed(model, path, image, steps, *options, normalize=IMAGENET):
    (sample,) = predict(model, path, "--top=9999", *options)
    expected = normalize(transforms.Compose([*steps, transforms.ToTensor()])(image))
    np.testing.assert_allclose(scores_of(sample), expected.flatten(), atol=1e-6, err_msg=options)


def test_the_demo_classifies_its_images():
    samples = predict(DEMO / "fashion.pt2", DEMO / "images", "--classes", DEMO / "classes.txt")
    assert len(samples) == 10
    for sample in samples:
        assert sample["input"].endswith(f"/{sample['top'][0]['name']}.png")


@pytest.mark.parametrize(
    ("extension", "mode", "options"),
    [
        *(("png", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("png", "P", {"bits": 4}),
        ("png", "P", {"transparency": 3}),
        ("png", "RGB", {"transparency": (0, 0, 0)}),
        *(("jpg", mode, {}) for mode in ("L", "RGB", "CMYK")),
        ("jpg", "RGB", {"progressive": True}),
        ("jpg", "RGB", {"subsampling": 0, "quality": 100}),
        ("jpg", "RGB", {"keep_rgb": True}),
    ],
)
def test_kinds_of_image(mirror, tmp_path, extension, mode, options):
    path = tmp_path / f"cat.{extension}"
    image = CAT.convert(mode)
    if mode in ("CMYK", "RGBA", "LA"):
        image = Image.merge(mode, [*image.split()[:-1], CAT.getchannel("G")])
    image.save(path, **options)
    assert_fed(mirror(1, 3, SIDE, SIDE), path, Image.open(path).convert("RGB"), DEFAULT_STEPS)


def write_png(path, pixels, interlaced, claimed_side=None):
    """Pillow writes neither 16-bit colour nor interlaced files."""
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [*adam7, (1, 0, 2, 1)] if interlaced else [(0, 0, 1, 1)]
    rows = b"".join(b"\0" + r.tobytes() for y, x, dy, dx in passes for r in pixels[y::dy, x::dx])
    height, width = (claimed_side, claimed_side) if claimed_side else pixels.shape[:2]
    colour = 2 if pixels.ndim == 3 else 0
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, colour, 0, 0, interlaced)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(("mode", "interlaced"), [("L", False), ("RGB", False), ("RGB", True)])
def test_sixteen_bit_png(mirror, tmp_path, mode, interlaced):
    image = CAT.convert(mode)
    write_png(tmp_path / "deep", (np.array(image, np.uint16) * 256 + 99).astype(">u2"), interlaced)
    assert_fed(mirror(1, 3, SIDE, SIDE), tmp_path / "deep", image.convert("RGB"), DEFAULT_STEPS)


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_exif_orientations(mirror, tmp_path, extension):
    path = tmp_path / f"cat.{extension}"
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        CAT.save(path, exif=exif)
        upright = ImageOps.exif_transpose(Image.open(path))
        assert_fed(mirror(1, 3, SIDE, SIDE), path, upright, DEFAULT_STEPS)


def test_random_resizes_equal_torchvisions(mirror, tmp_path):
    rng = random.Random(0)
    for seed in range(40):
        shape = (rng.randint(1, 90), rng.randint(1, 90), 3)
        image = Image.fromarray(np.random.default_rng(seed).integers(0, 256, shape, np.uint8))
        image.save(tmp_path / "noise.png")
        size = [rng.randint(5, 30) for _ in range(rng.randint(1, 2))]
        kind = rng.choice(["bilinear", "bicubic"])
        steps = [transforms.Resize(size, transforms.InterpolationMode(kind))]
        assert_fed(
            *(mirror(1, 3, 9, 12), tmp_path / "noise.png", image),
            [*steps, transforms.CenterCrop((9, 12))],
            *(f"--resize={'x'.join(map(str, size))}", f"--interpolation={kind}"),
        )


def test_grey_inputs_and_other_recipes(mirror, tmp_path):
    path, model = tmp_path / "cat.png", mirror(1, 1, SIDE, SIDE)
    CAT.save(path)
    grey, fit = CAT.convert("L"), transforms.Resize((SIDE, SIDE))
    steps = [transforms.Resize(SIDE), transforms.CenterCrop(SIDE)]
    assert_fed(model, path, grey, steps, normalize=transforms.Normalize(0, 1))
    options, normalize = (
        ("--resize=none", "--mean", "-0.5", "--std=2"),
        transforms.Normalize(-0.5, 2),
    )
    assert_fed(model, path, grey, [fit], *options, "--crop=none", normalize=normalize)
    steps = [transforms.CenterCrop(40), fit]
    assert_fed(model, path, grey, steps, *options, "--crop=40", normalize=normalize)
    assert "1 channel" in tcc_error("predict", model, path, "--mean=1,2,3", status=2)


def test_a_folder_goes_on_past_bad_images(mirror, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.jpg", "sub/a.PNG", ".hidden.png"):
        CAT.save(tmp_path / name)
    shutil.copy(tmp_path / "b.jpg", tmp_path / "c")
    (tmp_path / "notes.txt").write_text("cats")
    model, good = mirror(2, 3, SIDE, SIDE), [str(tmp_path / n) for n in ("b.jpg", "c", "sub/a.PNG")]
    assert [sample["input"] for sample in predict(model, tmp_path)] == good

    (tmp_path / "cut.jpg").write_bytes((tmp_path / "b.jpg").read_bytes()[:-200])
    (tmp_path / "cut.png").write_bytes((tmp_path / "sub/a.PNG").read_bytes()[:-200])
    CAT.save(tmp_path / "other.bmp")
    write_png(tmp_path / "vast.png", np.array(CAT), False, claimed_side=900_000)
    done = tcc("predict", model, tmp_path, "--json", status=1)
    assert [sample["input"] for sample in json.loads(done.stdout)] == good
    causes = ["cut.jpg: the JPEG", "cut.png: the PNG", "other.bmp: it is not", "limit", "4 inputs"]
    assert all(c in line for c, line in zip(causes, done.stderr.splitlines(), strict=True))


def test_damaged_images_never_crash(mirror, tmp_path):
    rng = random.Random(0)
    exif = Image.Exif()
    exif[0x0112] = 6
    for index in range(200):
        path = tmp_path / f"{index}.{rng.choice(['jpg', 'png'])}"
        CAT.save(path, exif=exif, progressive=index % 2)
        content = bytearray(path.read_bytes())
        content[rng.randrange(700)] = rng.randrange(256)
        path.write_bytes(content)
    done = tcc("predict", mirror(1, 3, SIDE, SIDE), tmp_path, "--json", status=1)
    assert len(json.loads(done.stdout)) + len(done.stderr.splitlines()) - 1 == 200


@pytest.mark.parametrize(("batch", "flags"), [(1, ()), (4, ()), (2, ("--input-shape=Nx1x2x3",))])
def test_any_number_of_samples(mirror, tmp_path, batch, flags):
    model = mirror(batch, 1, 2, 3, flags=flags)
    rows = np.random.default_rng(0).normal(size=(38, 1, 2, 3)).astype(np.float32)
    arrays = [rows[:0], rows[:35], rows[35], rows[36:, 0].astype(np.float64)]
    paths = [tmp_path / f"{index}.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    samples = predict(model, *paths, "--top=6")
    assert [sample["index"] for sample in samples] == [*range(35), 0, 0, 1]
    np.testing.assert_allclose([scores_of(s) for s in samples], rows.reshape(38, 6), rtol=1e-6)
    assert predict(model, paths[0]) == []


def test_arrays_are_checked(mirror, tmp_path):
    for array, cause in [(np.zeros((3, 2), "f4"), "shape 1x2x3"), (np.zeros((2, 3), "i2"), "i16")]:
        np.save(tmp_path / "x.npy", array)
        assert cause in tcc_error("predict", mirror(1, 1, 2, 3), tmp_path / "x.npy")
    assert "takes no image" in tcc_error("predict", mirror(1, 3), DEMO / "images" / "bag.png")


def test_probabilities(mirror, tmp_path):
    wanted = np.array([0.2, 0.7, 0.1])
    np.save(tmp_path / "x.npy", [wanted, np.log(wanted), np.log(wanted) + 900])
    for sample in predict(mirror(1, 3), tmp_path / "x.npy", "--top=2"):
        found = {item["class"]: item["probability"] for item in sample["top"]}
        assert list(found) == [1, 0] and found == pytest.approx({1: 0.7, 0: 0.2}, abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        "tea\ncafé, au lait\nwater".encode(),
        "tea \r\ncafé, au lait\r\nwater\r\n\r\n".encode("utf-8-sig"),
        "tea\r\ncafé, au lait\r\nwater\r\n".encode("utf-16"),
        "tea\rcafé, au lait\rwater\r".encode("cp1252"),
        json.dumps(["tea", "café, au lait", "water"]).encode(),
        json.dumps({"id2label": {2: "water", 0: "tea", 1: "café, au lait"}}).encode(),
        json.dumps({0: ["n1", "tea"], 1: ["n2", "café, au lait"], 2: ["n3", "water"]}).encode(),
        json.dumps({"café, au lait": 1, "tea": 0, "water": 2}).encode(),
    ],
)
def test_class_names(mirror, tmp_path, content):
    (tmp_path / "names").write_bytes(content)
    np.save(tmp_path / "x.npy", [3.0, 2.0, 1.0])
    (sample,) = predict(mirror(1, 3), tmp_path / "x.npy", "--classes", tmp_path / "names")
    assert [item["name"] for item in sample["top"]] == ["tea", "café, au lait", "water"]


def test_class_names_are_counted_and_stay_text(mirror, tmp_path):
    np.save(tmp_path / "x.npy", [3.0, 2.0, 1.0])
    command = ("predict", mirror(1, 3), tmp_path / "x.npy", "--classes", tmp_path / "names")
    (tmp_path / "names").write_text("a\nb\n")
    assert "2 names, but the model gives 3 scores" in tcc_error(*command)
    (tmp_path / "names").write_text("\x1b[31mred\nb\nc\n")
    text = tcc(*command).stdout
    assert "red" in text and "\x1b" not in text
