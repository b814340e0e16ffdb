"""tcc evaluate, and the samples and labels that it shares with tcc train."""

import gzip
import json
import struct

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F

from harness import ROOT, export, tcc, tcc_error

DEMO = ROOT / "examples" / "demo"


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Makes libraries that return their input, flattened if it is an image."""
    folder = tmp_path_factory.mktemp("mirrors")

    def make(*shape, flatten=False):
        path = folder / f"m{'x'.join(map(str, shape))}{flatten}.so"
        if not path.exists():
            network = nn.Flatten() if flatten else nn.Identity()
            model = export(lambda x: network(x) + 0, [torch.zeros(shape)], folder / "model.pt2")
            tcc("compile", model, "-o", path)
        return path

    return make


@pytest.fixture
def evaluate(tmp_path):
    def run(model, x, labels, *flags, fails=False):
        """`labels` is an array, or the content of a text file."""
        np.save(tmp_path / "x.npy", x)
        with open(tmp_path / "y", "wb") as file:
            file.write(labels) if isinstance(labels, bytes) else np.save(file, labels)
        command = ("evaluate", model, tmp_path / "x.npy", "--labels", tmp_path / "y", *flags)
        return tcc_error(*command) if fails else json.loads(tcc(*command, "--json").stdout)

    return run


@pytest.mark.parametrize(
    ("encode", "flags"),
    [
        (lambda y: y, []),
        (lambda y: y.to(torch.uint8)[:, None], []),
        (lambda y: y.float() + 1, ["--one-based"]),
        (lambda y: F.one_hot(y, 8).bool(), []),
    ],
)
def test_classes(mirror, evaluate, encode, flags):
    x, y = torch.randn(50, 8), torch.randint(7, (50,))
    got = evaluate(mirror(4, 8), x, encode(y), *flags)
    right = x.argmax(1) == y
    assert got["samples"] == 50 and got["top1"] == right.sum().item() / 50
    assert got["top5"] == (x.topk(5).indices == y[:, None]).sum().item() / 50
    assert got["loss"] == pytest.approx(F.cross_entropy(x, y).item())
    assert got["mae"] == pytest.approx(F.l1_loss(x.softmax(1), F.one_hot(y, 8)).item())
    assert [c["class"] for c in got["classes"]] == [c + len(flags) for c in range(8)]
    assert [c["correct"] for c in got["classes"]] == [right[y == c].sum() for c in range(8)]
    assert got["classes"][7]["accuracy"] is None


def test_a_class_for_each_pixel_or_token(mirror, evaluate):
    x, y = torch.randn(5, 4, 6), torch.randint(4, (5, 6))
    y[0, 0] = -100
    got = evaluate(mirror(2, 4, 6), x, y)
    assert got["loss"] == pytest.approx(F.cross_entropy(x, y).item())
    assert got["top1"] == (x.argmax(1) == y).sum().item() / 29
    y = torch.randint(6, (5, 4))
    assert evaluate(mirror(2, 4, 6), x, y)["loss"] == pytest.approx(F.cross_entropy(x.mT, y).item())


def test_probabilities_are_taken_for_logits_only_when_asked(mirror, evaluate):
    x, y = torch.randn(9, 8), torch.randint(8, (9,))
    for logits, flags in [(x, []), (x.softmax(1), ["--loss=cross_entropy"])]:
        got = evaluate(mirror(4, 8), x.softmax(1), y, *flags)
        assert got["loss"] == pytest.approx(F.cross_entropy(logits, y).item())


def test_values(mirror, evaluate):
    x, y = torch.randn(9, 8), torch.randn(9, 8)
    expected = {"samples": 9, "loss": F.mse_loss(x, y).item(), "mae": F.l1_loss(x, y).item()}
    assert evaluate(mirror(4, 8), x, y) == pytest.approx(expected)


def test_binary_labels_take_logits_or_probabilities(mirror, evaluate):
    # The first batch of these logits looks like probabilities.
    logits, y = torch.cat([torch.rand(4), torch.randn(30)]), torch.randint(2, (34,))
    for x in (logits, logits.sigmoid()):
        got = evaluate(mirror(4, 1), x, y)
        assert got["top1"] == ((logits > 0) == y).sum().item() / 34
        assert got["loss"] == pytest.approx(F.binary_cross_entropy_with_logits(logits, 1.0 * y))


@pytest.mark.parametrize(
    "text",
    [
        b"2\n0\n1\n1",
        b"\xef\xbb\xbflabel\r\n2\r\n\r\n0\r\n1\r\n1\r\n",
        "2\n0\n1\n1\n".encode("utf-16"),
        b"# saved by NumPy\n2.000e+00\n0.000e+00\n1.000e+00\n1.000e+00\n",
        b"2 0  1 1",
        b"[2, 0, 1, 1]",
        b'Labels;\n"id";"label"\n1;"2,0"\n2;0\n3;1\n4;1\n',
        b",label\n0,2\n1,0\n2,1\n3,1\n",
        b'Label,id,note\n2,3,a;b\n0,4,"two\nlines, ""quoted"""\n1,7,\n1,9,c\n',
        b",0\n0,2\n1,0\n2,1\n3,1\n",
        b"id,kind\n10,2\n20,0\n25,1\n40,1\n",
        b'"x"\n"1" 2\n"2" 0\n"3" 1\n"4" 1\n',
        b"kind\nt-shirt\nankle boot\nbag\nbag\n",
    ],
)
def test_labels_as_text(mirror, evaluate, text):
    assert evaluate(mirror(4, 8), torch.eye(8)[[2, 0, 1, 1]], text)["top1"] == 1


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0, 1], "it has 2 labels, but there are 3 samples"),
        (b"0\n1\n2\n3\n", "it has 4 labels"),
        ([0, 8, 1], "index 1 is 8, but the model's classes run from 0 to 7; if yours start at 1"),
        ([0, 1, -100], "index 2 is -100"),
        ([0, 1.5, 1], "is whole"),
        ([0, np.nan, 1], "finite"),
        ([[0, 1]] * 3, "each label is 2, but the model gives 8"),
        (b"0\nI\n2\n", "line 2 has 'I'"),
        (b"", "no labels"),
        (b"id,label\n2,1\n0,1\n1,0\n", "line 3 has '0' after '2' in the column 'id'"),
        (b",label\n2,1\n0,1\n1,0\n", "line 3 has '0' after '2' in column 1"),
        (b"id\n0\n1\n2\n", "no column of labels: 'id'"),
        (b"file,label\n", "line 1 is a heading, and no labels follow"),
        (b"label\n", "line 1 is a heading, and no labels follow"),
        (b"label\ncat\ndog\n", "it has 2 labels"),
        (b"class,target\n0,1\n1,1\n2,0\n", "both 'class' and 'target'"),
        (b"id,kind,size\n1,a,3\n2,b,3\n3,a,4\n", "whether 'kind', 'size' or another column"),
        (b"id,label\n1,shirt, long\n2,bag\n3,bag\n", "line 2 has 3 columns, but the heading has 2"),
        (b'label\n"bag\ncoat\nbag\n', "line 2 has a double quote that is never closed"),
    ],
)
def test_bad_labels(mirror, evaluate, labels, cause):
    assert cause in evaluate(mirror(4, 8), torch.eye(8)[:3], labels, fails=True)


def test_samples_and_labels_in_one_file(mirror, tmp_path):
    x, y = torch.eye(8), torch.arange(8)
    torch.save((x, y), tmp_path / "pair.pt")
    np.savez_compressed(tmp_path / "named.npz", images=x, labels=y)
    np.savez(tmp_path / "many.npz", x_train=-x, y_train=y, x_test=x, y_test=y)
    for words in ["pair.pt", "named.npz", "many.npz:x_test --labels many.npz:y_test"]:
        assert "100.00%" in tcc("evaluate", mirror(4, 8), *words.split(), cwd=tmp_path).stdout
    message = tcc_error("evaluate", mirror(4, 8), "many.npz:x_test", cwd=tmp_path, status=2)
    assert "--labels" in message


def test_a_large_array_is_read_by_rows(mirror, evaluate):
    x = torch.randn(40_000, 8)
    assert evaluate(mirror(4, 8), x, x.argmax(1))["top1"] == 1


@pytest.mark.parametrize("channels_last", [False, True])
def test_u8_arrays_are_images(mirror, evaluate, channels_last):
    pixels = torch.randint(256, (3, 3, 4, 5), dtype=torch.uint8)
    x = pixels.permute(0, 2, 3, 1) if channels_last else pixels
    expected = (pixels.flatten(1) / 255 - 0.5) / 0.25
    model = mirror(2, 3, 4, 5, flatten=True)
    assert evaluate(model, x, expected, "--mean=0.5", "--std=0.25")["mae"] < 1e-6


@pytest.fixture(scope="module")
def fashion(tmp_path_factory):
    path = tmp_path_factory.mktemp("fashion") / "fashion.so"
    tcc("compile", DEMO / "fashion.pt2", "-o", path, "--input-shape=Nx1x28x28")
    return path


def test_folders_of_images(fashion, tmp_path):
    names = (DEMO / "classes.txt").read_text().split()
    for name in names:
        (tmp_path / "all" / name).mkdir(parents=True)
        (tmp_path / "all" / name / f"{name}.png").symlink_to(DEMO / "images" / f"{name}.png")
    (tmp_path / "y.csv").write_text("file,label\n" + "".join(f"{n}.png,{n}\n" for n in names))

    def run(*flags):
        return json.loads(tcc("evaluate", fashion, tmp_path / "all", "--json", *flags).stdout)

    assert [c["name"] for c in run()["classes"]] == sorted(names)
    assert run("--classes", DEMO / "classes.txt")["top1"] == 1
    assert run("--classes", DEMO / "classes.txt", "--labels", tmp_path / "y.csv")["top1"] == 1
    (tmp_path / "all" / "hat").mkdir()
    assert "11 class folders" in tcc_error("evaluate", fashion, tmp_path / "all")


@pytest.fixture
def evaluate_images(mirror, tmp_path):
    """Has the images 0.png, 1.png and b/2.png, of the classes 2, 0 and 1."""
    (tmp_path / "in" / "b").mkdir(parents=True)
    for name, number in (("0", 2), ("1", 0), ("b/2", 1)):
        pixels = np.eye(4, dtype=np.uint8)[number].reshape(2, 2) * 255
        Image.fromarray(pixels).save(tmp_path / "in" / f"{name}.png")

    def run(text, *flags, fails=False):
        (tmp_path / "y.csv").write_bytes(text.encode())
        command = "evaluate", mirror(1, 1, 2, 2, flatten=True), "in", "--labels=y.csv", "--json"
        done = tcc(*command, *flags, cwd=tmp_path, status=int(fails))
        return done.stderr if fails else json.loads(done.stdout)["top1"]

    return run


@pytest.mark.parametrize(
    "text",
    [
        ",file,label\n0,b/2.png,1\n1,0.png,2\n2,1.png,0\n",
        "\tfile\tlabel\n0\t2.png\t1\n1\t0.png\t2\n2\t1.png\t0\n",
        "id,file,label\n1,2.png,1\n2,0.png,2\n0,1.png,0\n",
        "label,category,width,path\n1,x,9,/old/b/2.png\n2,x,9,C:\\old\\0.png\n0,y,9,./1.png\n",
        ",image_id,label\n0,2,1\n1,0,2\n2,1,0\n",
        "id,label\n2,1\n0,2\n1,0\n7,3\n",
        ",photo,breed\n5,2.png,dog\n3,0.png,eel\n4,1.png,cat\n",
        "Nr;Bild;Klasse\n1;2.png;1\n2;0.png;2\n3;1.png;0\n",
        '"file" "label"\n"1" "2.png" 1\n"2" "0.png" 2\n"3" "1.png" 0\n',
        "1,2.png\n2,0.png\n0,1.png\n",
        "2.png dog\n0.png eel\n1.png cat\n",
        "file,label\nin/b/2.png,1\nout/b/2.png,3\n0.png,2\nfile,label\n1.png,0\n0.png,2\n",
        "id,label\n10,2\n11,0\n12,1\n",
    ],
)
def test_labels_are_paired_with_images(evaluate_images, text):
    assert evaluate_images(text) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",file,label\n0,2.jpg,1\n1,0.jpg,2\n2,1.jpg,0\n", "no line names an image such as"),
        ("file,label\n0.png,2\n1.png,0\na/2.png,1\n", "no label for 'in/b/2.png'"),
        ("file,label\n0.png,2\n1.png,0\n2.png,1\n1.png,3\n", "line 5 and line 3 give 'in/1.png'"),
        ("file,label\n0.png,2\n1.png,\n2.png,1\n", "line 3 has no label"),
        ("a,b,label\n0.png,1.png,2\n1.png,2.png,0\n2.png,0.png,1\n", "in different orders"),
        ("id,label\n12,1\n10,2\n11,0\n", "unclear which sample"),
        ("id,file\n0,0.png\n1,1.png\n2,2.png\n", "no column of labels"),
        ("0.png\n1.png\n2.png\n", "line 1 has no label"),
    ],
)
def test_labels_that_do_not_pair_with_images(evaluate_images, text, cause):
    assert cause in evaluate_images(text, fails=True)


def test_accents_match_however_they_are_encoded(evaluate_images, tmp_path):
    (tmp_path / "in" / "1.png").rename(tmp_path / "in" / "e\u0301.png")
    (tmp_path / "names.txt").write_bytes("it\u2019s\nb\n\xe9\nd".encode("cp1252"))
    text = "0.png,e\u0301\n\xe9.png,it\u2019s\n2.png,b\n"
    assert evaluate_images(text, "--classes=names.txt") == 1


def test_a_name_that_two_images_have(evaluate_images, tmp_path):
    (tmp_path / "in" / "b" / "1.png").symlink_to(tmp_path / "in" / "1.png")
    message = evaluate_images("0.png,2\n1.png,0\n2.png,1\n", fails=True)
    assert "line 2 has '1.png', which could be 'in/1.png' or 'in/b/1.png'" in message


def test_idx_files_and_class_numbers_from_one(fashion, tmp_path):
    pixels = b"".join(Image.open(DEMO / "images" / f"{n}.png").tobytes() for n in ("bag", "coat"))
    (tmp_path / "x").write_bytes(gzip.compress(struct.pack(">4I", 0x803, 2, 28, 28) + pixels))
    (tmp_path / "y").write_bytes(struct.pack(">4I", 0xC01, 2, 8, 4))
    assert "100.00%" in tcc("evaluate", fashion, "x", "--labels=y", cwd=tmp_path).stdout
    samples = json.loads(tcc("predict", fashion, tmp_path / "x", "--json", "--one-based").stdout)
    assert [sample["top"][0]["class"] for sample in samples] == [9, 5]
