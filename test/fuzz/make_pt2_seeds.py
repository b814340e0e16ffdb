"""Writes seeds/pt2: the graphs of a few op cases."""

import json
import tempfile
import zipfile
from pathlib import Path

import torch
from torch import nn

from cases import combine
from harness import export
from importers.test_problem_lists import Chosen, Repeated
from op_cases import GROUPS

SEEDS = Path(__file__).parent / "seeds" / "pt2"
UNREAD = {"module_call_graph", "stack_trace", "torch_fn", "from_node", "device", "requires_grad"}
UNREAD |= {"storage_offset", "layout", "kind", "is_hop_single_tensor_return", "guards_code"}


def without_unread(members):
    return {key: value for key, value in members.items() if key not in UNREAD}


def models():
    for group in ("views", "indexing", "products", "windows", "resizing"):
        yield group, combine(GROUPS[group][1::3])
    yield "quantization", combine(GROUPS["quantization_and_padding"][2::3])
    yield "subgraphs", (nn.Sequential(Repeated(), Chosen()), [torch.rand(3)])


def main():
    SEEDS.mkdir(exist_ok=True)
    for name, model in models():
        with tempfile.TemporaryDirectory() as folder:
            path = export(*model, Path(folder) / "seed.pt2")
            with zipfile.ZipFile(path) as archive:
                text = archive.read("seed/models/model.json")
        program = json.loads(text, object_hook=without_unread)
        (SEEDS / f"{name}.json").write_text(json.dumps(program, separators=(",", ":")))


if __name__ == "__main__":
    main()
