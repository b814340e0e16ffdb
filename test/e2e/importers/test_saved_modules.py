"""Modules that tcc saves, and what becomes of damaged ones."""

import random
import subprocess

import pytest
import torch
from torch import nn

from harness import BUILD, O0, ROOT, TCC, check_file, export, reference, shared_path, tcc, tcc_error

SEEDS = ROOT / "test" / "fuzz" / "seeds" / "module"


class Mixed(nn.Module):
    """Has every kind of attribute and constant, and values with several uses."""

    def __init__(self):
        super().__init__()
        self.conv, self.table = nn.Conv2d(3, 4, 3), nn.Embedding(5, 4).half()
        self.register_buffer("mask", torch.rand(4, 3, 3) > 0.5)

    def forward(self, x, ids):
        y = self.conv(x).masked_fill(self.mask, 0.5)
        return y.softmax(1) * y + nn.functional.layer_norm(y, [3]), self.table(ids), x.double()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.manual_seed(0)
    folder, model = tmp_path_factory.mktemp("saved"), Mixed()
    inputs = torch.randn(1, 3, 5, 5), torch.tensor([4, 0])
    tcc("compile", export(model, inputs, folder / "m.pt2"), "-o", folder / "m.mlirbc")
    return folder / "m.mlirbc", inputs, reference(model, inputs)


def status_of(content, folder):
    (folder / "model.mlirbc").write_bytes(content)
    command = [TCC, "compile", folder / "model.mlirbc", "-o", folder / "again.mlir"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert b"internal error" not in done.stderr
    return done.returncode, done.stderr


def flipped(content, generator, start=0):
    damaged = bytearray(content)
    damaged[generator.randrange(start, len(content))] ^= 1 << generator.randrange(8)
    return damaged


def test_any_damage_fails_the_checksum(saved, tmp_path):
    content, generator = saved[0].read_bytes(), random.Random(0)
    assert status_of(content, tmp_path)[0] == 0
    copies = [flipped(content, generator, start=5) for _ in range(20)]
    for damaged in *copies, content[:-1], content[:9], content + b"\0":
        status, message = status_of(damaged, tmp_path)
        assert status == 1 and b"checksum does not match" in message


def test_tcc_opt_reads_a_module_and_its_own_bytecode_compiles(saved, tmp_path):
    path, inputs, expected = saved
    for flags in [], ["--canonicalize", "--cse"]:
        command = [BUILD / "bin" / "tcc-opt", path, *flags, "--emit-bytecode", "-o", "again.mlirbc"]
        subprocess.run(command, cwd=tmp_path, check=True)
        check_file(tmp_path / "again.mlirbc", inputs, expected, variants=[O0])


def test_damage_to_a_module_without_a_checksum_never_gives_a_signal(tmp_path):
    content, generator = (SEEDS / "version1.mlirbc").read_bytes(), random.Random(0)
    assert status_of(content, tmp_path)[0] == 0
    assert {status_of(flipped(content, generator), tmp_path)[0] for _ in range(60)} == {0, 1}


@pytest.mark.parametrize("name", ["heap", "smallvector"])
def test_known_damage(name, tmp_path):
    path = shared_path(f"data/damaged/{name}.mlirbc")
    assert "the module is damaged" in tcc_error("compile", path, "-o", tmp_path / "model.so")


RELU = """module attributes {{tcc.version = {version}}} {{
  func.func @{name}(%x: tensor<2xf32>) -> tensor<{size}xf32> {{
    %y = tcc.relu %x : (tensor<2xf32>) -> tensor<{size}xf32>
    return %y : tensor<{size}xf32>
  }}
}}"""
VALID = RELU.format(version=2, name="main", size=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RELU.format(version=3, name="main", size=2), "version 1 to 2"),
        (RELU.format(version=1, name="other", size=2), "@main"),
        (RELU.format(version=1, name="main", size=3), "line 3"),
        (VALID[:-30], "line"),
        ("module attributes {tcc.deep = " + "[" * 100000, "nested"),
        (VALID + "".join(f"\n#a{i + 1} = [#a{i}]" for i in range(200)), "nested"),
        ("module attributes {a.b = affine_map<(d) -> (" + "-" * 100000, "affine_map"),
        (VALID.replace("relu %x", "relu %x#4000000000"), "no op has a result #4000000000"),
        (VALID + '{-# dialect_resources: {builtin: {b: "0x0000008000"}} #-}', "alignment"),
    ],
    ids=["version", "no main", "wrong type", "cut", "deep", "aliases", "affine", "result", "blob"],
)
def test_bad_text(text, cause, tmp_path):
    (tmp_path / "model.mlir").write_text(text)
    message = tcc_error("compile", tmp_path / "model.mlir", "-o", tmp_path / "model.so")
    assert "model.mlir" in message and cause in message


BRANCHES = """
!m = tensor<5x5xf32>
func.func @main(%flag: tensor<i1>, %x: !m) -> (!m, !m) {
  %turned = tcc.transpose %x [1, 0] : (!m) -> !m
  %y:2 = tcc.if %flag(%turned, %x) : (tensor<i1>, !m, !m) -> (!m, !m) {
  ^bb0(%a: !m, %b: !m):
    %product = tcc.matmul %a, %b : (!m, !m) -> !m
    %weights = tcc.softmax %product dim 1 : (!m) -> !m
    tcc.yield %weights, %a : !m, !m
  } else {
  ^bb0(%a: !m, %b: !m):
    %sum = tcc.add %a, %b : (!m, !m) -> !m
    tcc.yield %sum, %sum : !m, !m
  }
  %z = tcc.sub %y#1, %turned : (!m, !m) -> !m
  return %y#0, %z : !m, !m
}
"""


@pytest.mark.parametrize("flag", [True, False])
def test_a_module_runs_one_of_its_branches(tmp_path, flag):
    x = torch.randn(5, 5)
    expected = [(x.T @ x).softmax(1), torch.zeros(5, 5)] if flag else [x.T + x, x.T + x - x.T]
    (tmp_path / "m.mlir").write_text(BRANCHES)
    check_file(tmp_path / "m.mlir", [torch.tensor(flag), x], expected)
