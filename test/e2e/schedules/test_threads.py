"""Waves of kernels on real threads, and their simulation on more."""

import json

import pytest
import torch
from torch import nn

import tcc as package
from harness import NETWORK_TOLERANCE, assert_matches, export, reference, tcc, tcc_error
from networks import build


class Branches(nn.Module):
    """Each branch is one task, so only running them side by side gains anything."""

    def __init__(self):
        super().__init__()
        self.branches = nn.ModuleList(nn.Linear(48, 8) for _ in range(4))

    def forward(self, x):
        return [branch(x) for branch in self.branches]


def simulate(path, threads):
    flags = ("--runs=3", "--json", f"--simulate-threads={threads}")
    return json.loads(tcc("bench", path, *flags).stdout)


@pytest.mark.parametrize("name", ["googlenet", "resnet18"])
def test_any_number_of_threads_gives_the_same_bits(name, tmp_path):
    network, inputs = build(name)
    tcc("compile", export(network, inputs, tmp_path / "m.pt2"), "-o", tmp_path / "m.so")
    alone, *others = (
        package.load(tmp_path / "m.so", threads)(*inputs) for threads in (1, 2, 3, 16)
    )
    assert_matches([torch.from_numpy(alone)], reference(network, inputs), NETWORK_TOLERANCE)
    assert all((scores == alone).all() for scores in others)


def test_independent_kernels_share_a_barrier(tmp_path):
    figures = simulate(export(Branches(), [torch.randn(2, 48)], tmp_path / "m.pt2"), 4)
    assert (figures["tasks"], figures["barriers"]) == (4, 1)


def test_a_simulation_gains_no_more_than_its_threads(tmp_path):
    path = export(nn.Conv2d(32, 64, 3), [torch.randn(1, 32, 60, 60)], tmp_path / "m.pt2")
    tcc("compile", path, "-o", library := tmp_path / "m.so")
    one, eight = simulate(library, 1), simulate(library, 8)
    assert (one["simulated_speedup"], one["barriers"]) == (1, 0)
    assert eight["tasks"] >= 8 and 0 < eight["simulated_speedup"] <= 8
    assert (
        "simulated on 8 threads" in tcc("bench", library, "--runs=1", "--simulate-threads=8").stdout
    )
    assert "--simulate-threads" in tcc_error("bench", library, "--simulate-threads=0", status=2)
