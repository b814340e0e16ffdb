"""Models that cannot be compiled get a message, and leave no file."""

import json

import pytest
import torch
from torch import nn

from harness import O0, Function, check_file, export, tcc, tcc_error
from pt2_files import edit_graph, rewrite, set_argument


def refusal(path, *flags):
    out = path.with_name("out.so")
    message = tcc_error("compile", path, "-o", out, *flags)
    assert path.name in message and not out.exists()
    return message


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.ReLU())
    return export(model, (torch.randn(1, 2, 5, 5),), tmp_path_factory.mktemp("saved") / "m.pt2")


@pytest.fixture
def path(saved, tmp_path):
    copy = tmp_path / "model.pt2"
    copy.write_bytes(saved.read_bytes())
    return copy


def test_unsupported_ops_are_listed_at_once(tmp_path):
    layers = [nn.ReLU(), Function(torch.lgamma), Function(torch.linalg.inv), Function(torch.lgamma)]
    x = torch.randn(3, 3)
    path = export(nn.Sequential(*layers), (x,), tmp_path / "model.pt2")
    message = refusal(path)
    assert (
        "aten.lgamma: 2 uses, in '1', '3'" in message
        and "aten.linalg_inv: 1 use, in '2'" in message
    )
    assert "aten.lgamma" in tcc("inspect", path).stdout
    check_file(path, (x,), [x.relu()], "--output-layer", "0", variants=[O0])


def test_dropout_in_training_mode(tmp_path):
    path = export(nn.Sequential(nn.Dropout()), (torch.randn(3),), tmp_path / "model.pt2")
    assert "layer '0'" in refusal(path) and "model.eval()" in refusal(path)


def test_complex_input(tmp_path):
    path = export(torch.abs, (torch.randn(3, dtype=torch.complex64),), tmp_path / "model.pt2")
    assert "complex" in refusal(path)


def test_a_checkpoint_is_no_model(tmp_path):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / "weights.pt")
    assert "torch.export" in refusal(tmp_path / "weights.pt")


def test_truncated_archive(path):
    content = path.read_bytes()
    for size in (0, 3, len(content) // 2, len(content) - 30):
        path.write_bytes(content[:size])
        refusal(path)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--input-shape", "1x2x5"], "3 dimensions"),
        (["--input-shape", "1x2x5x5:i64"], "exported as f32"),
        (["--input-shape", "1x7x5x5"], "layer '0'"),
        (["--input-shape", "1x2x1x1"], "layer '0'"),
        (["--input-shape", "image=1x2x5x5"], "inputs are 'input'"),
        (["--input-shape", "1x2x5x5"] * 2, "has 1 input"),
    ],
)
def test_wrong_input_shape(flags, cause, path):
    assert cause in refusal(path, *flags)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("stride", {"as_ints": [0, 1]}, "stride cannot be 0"),
        ("stride", {"as_ints": [1, 1, 1]}, "3 values"),
        ("stride", {"as_ints": [2, 2]}, "the file says 1x3x3x3"),
        ("padding", {"as_ints": [1 << 62, 0]}, "padding cannot be"),
        ("groups", {"as_int": 0}, "groups"),
        ("groups", {"as_string": "two"}, "expected an integer"),
        ("unheard_of", {"as_int": 1}, "not supported with the arguments"),
        ("input", {"as_tensor": {"name": "relu"}}, "used before it is computed"),
    ],
)
def test_bad_argument(name, value, cause, path):
    edit_graph(path, lambda graph: set_argument(graph["nodes"][0], name, value))
    message = refusal(path)
    assert "layer '0' (aten.conv2d)" in message and cause in message


@pytest.mark.parametrize(
    ("entry", "content"),
    [
        ("models/model.json", b"{"),
        ("models/model.json", b"[" * 100000),
        ("data/weights/weight_0", b"x"),
    ],
    ids=["cut", "deep", "short weight"],
)
def test_damaged_entry(entry, content, path):
    rewrite(path, lambda entries: entries.update({entry: content}))
    refusal(path)


@pytest.mark.parametrize("major", [4, 9])
def test_another_major_schema_version(major, path):
    def change(entries):
        program = json.loads(entries["models/model.json"])
        program["schema_version"]["major"] = major
        entries["models/model.json"] = json.dumps(program)

    rewrite(path, change)
    assert f"schema_version is {major}" in refusal(path)
