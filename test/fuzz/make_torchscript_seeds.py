"""Writes seeds/torchscript."""

import io
import zipfile
from pathlib import Path

import torch
from torch import nn

from importers.torchscript import test_torchscript_errors as errors
from importers.torchscript import test_torchscript_language as language
from scripting import freeze, script, trace


def records_of(module):
    """The archive in the form that TorchScriptFuzzer.cpp reads."""
    with zipfile.ZipFile(io.BytesIO(module.save_to_buffer())) as archive:
        return b"".join(
            b"\n@@%s\n%s" % (name.partition("/")[2].encode(), archive.read(name))
            for name in archive.namelist()
            # These hold the paths of the machine that saved them.
            if not name.endswith((".debug_pkl", "serialization_id"))
        )


def seeds():
    image = [torch.randn(1, 2, 4, 4)]
    layers = nn.Sequential(
        *(nn.Conv2d(2, 2, 2), nn.BatchNorm2d(2), nn.MaxPool2d(2, 1), nn.Upsample(scale_factor=2)),
        *(nn.Flatten(2), nn.LayerNorm(16), nn.LSTM(16, 1)),
    )
    found = {module.__name__.lower(): records_of(script(module())) for module in language.FEATURES}
    found["arithmetic"] = records_of(script(language.Arithmetic(0)))
    found["guarded"] = records_of(script(language.Guarded()))
    found["unsupported"] = records_of(script(errors.Exotic().eval()))
    found["without_shapes"] = found["loops"] + b"\n@@without_shapes\n"
    found["traced"] = records_of(trace(layers, image))
    found["frozen"] = records_of(freeze(trace(nn.Linear(7, 2), [torch.randn(2, 7)])))
    return found


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(__file__).parent / "seeds" / "torchscript"
    folder.mkdir(exist_ok=True)
    for name, content in seeds().items():
        (folder / name).write_bytes(content)
