"""Models whose shapes or steps follow their data, as ONNX files with inputs of several sizes."""

import functools
import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tcc.dtypes import Array
from zoo.speech import speak
from zoo.weights import randomize

SENTENCES = ("Good morning.", "We will walk to the station, and take the first train to the coast.")
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


@dataclass(frozen=True)
class Whole:
    path: Path
    # Inputs, by a description of their size.
    calls: dict[str, list[Array]]

    # What of the outputs is compared, and how closely.
    view: Callable[[list[Array]], list[Array]] = list
    tolerance: float = 1e-4
    # Stands in for ONNX Runtime, where that is the less exact.
    reference: Callable[[list[Array]], list[Array]] | None = None

    def find_fault(self, inputs: list[Array], actual: list[Array], peer: list[Array]) -> str | None:
        expected = self.reference(inputs) if self.reference else peer
        for index, (got, wanted) in enumerate(
            zip(self.view(actual), self.view(expected), strict=True)
        ):
            if got.shape != wanted.shape or not wanted.size:
                return f"output {index} has the shape {got.shape}, and should have {wanted.shape}"
            if not (error := np.abs(got - wanted).max() / np.abs(wanted).max()) <= self.tolerance:
                return f"output {index} is off by {error:.2g} of its largest value"
        return None


def _export(network: nn.Module, calls: dict[str, list[Array]], axes: Any, path: Path) -> Whole:
    example = tuple(map(torch.from_numpy, next(iter(calls.values()))))
    torch.onnx.export(
        network.eval(),
        example,
        path,
        dynamo=False,
        input_names=[*axes],
        dynamic_axes=axes,
        opset_version=17,
    )
    return Whole(path, calls)


def _phonemes(text: str) -> str:
    command = ["espeak-ng", "-q", "--ipa", "-v", "en-us", text]
    return " ".join(subprocess.check_output(command, text=True).split())


def _download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file))


def _piper(folder: Path) -> Whole:
    ids = json.loads(_download("rhasspy/piper-voices", PIPER_VOICE + ".json").read_bytes())[
        "phoneme_id_map"
    ]
    without_noise, calls = np.array([0, 1, 0], np.float32), {}
    for text in SENTENCES:
        row = [ids[sign][0] for sign in "_".join(f"^{_phonemes(text)}$")]
        calls[f"{len(row)} ids"] = [np.array([row]), np.array([len(row)]), without_noise]
    return Whole(_download("rhasspy/piper-voices", PIPER_VOICE), calls)


def _duration(outputs: list[Array]) -> list[Array]:
    return [np.array([np.isfinite(outputs[0]).sum()])]


def _kokoro(folder: Path) -> Whole:
    """The voices are not at hand, so the style is drawn.

    It reads the phases of a spectrum, which rounding flips between -pi and pi. Noise of 1e-8 in
    that spectrum doubles the loudness of some syllables in ONNX Runtime itself, so only the
    duration is compared here. A test compares the phases, and what comes before and after them.
    """
    repository = "onnx-community/Kokoro-82M-v1.0-ONNX"
    ids = json.loads(_download(repository, "tokenizer.json").read_bytes())["model"]["vocab"]
    style, calls = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32), {}
    for text in SENTENCES:
        row = [0, *(ids[sign] for sign in _phonemes(text)), 0]
        calls[f"{len(row)} ids"] = [np.array([row]), style, np.ones(1, np.float32)]
    return Whole(_download(repository, "onnx/model.onnx"), calls, _duration, 0)


def _photographs() -> dict[str, list[Array]]:
    import skimage.data

    images = (skimage.data.chelsea(), skimage.data.coffee(), skimage.data.astronaut())
    return {
        f"{x.shape[0]}x{x.shape[1]}": [np.ascontiguousarray(x.transpose(2, 0, 1), np.float32) / 255]
        for x in images
    }


class _Detections(nn.Module):
    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        (found,) = self.detector([image])
        return found["scores"], found["labels"], found["boxes"]


def _by_class_and_place(outputs: list[Array]) -> list[Array]:
    """Scores that differ only by rounding may come in either order, even around the last place.

    So the list ends at the widest gap in its last tenth.
    """
    scores, labels, boxes = outputs
    count = len(scores)
    if count >= 20:
        count = (tail := count * 9 // 10) + int(np.diff(scores[tail:]).argmin()) + 1
    order = np.lexsort((boxes[:count] @ [1, 2, 4, 8], labels[:count]))
    return [y[order] for y in outputs]


def _torchvision(name: str, folder: Path, **options: Any) -> Whole:
    """With random weights, since the published ones are not at hand."""
    import torchvision

    torch.manual_seed(0)
    detector = torchvision.models.get_model(name, weights_backbone=None, **options)
    calls = _photographs()
    example = detector.transform([torch.from_numpy(next(iter(calls.values()))[0])])[0].tensors
    randomize(detector.backbone, example)
    whole = _export(
        _Detections(detector), calls, {"image": {1: "H", 2: "W"}}, folder / "model.onnx"
    )
    return replace(whole, view=_by_class_and_place)


class Detr(nn.Module):
    """From an image of values between 0 and 1 to the scores, classes and boxes of what it shows."""

    def __init__(self) -> None:
        import transformers

        super().__init__()
        self.detr = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        found = self.detr(((image - mean) / spread)[None])
        scores, labels = found.logits[0].softmax(-1)[:, :-1].max(-1)
        keep = scores > 0.7
        return scores[keep], labels[keep], found.pred_boxes[0][keep]


def _detr(folder: Path) -> Whole:
    return _export(Detr(), _photographs(), {"image": {1: "H", 2: "W"}}, folder / "model.onnx")


class _GraphNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(64, 64), nn.Linear(64, 16)])

    def forward(self, nodes: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        def gathered(messages: torch.Tensor) -> torch.Tensor:
            start = messages.new_zeros(nodes.shape[0], messages.shape[1])
            return start.scatter_add(0, edges[1, :, None].expand_as(messages), messages)

        scale = (gathered(torch.ones_like(edges[1, :, None], dtype=nodes.dtype)) + 1).rsqrt()
        for layer in self.layers:
            own = layer(nodes) * scale
            nodes = ((gathered(own[edges[0]]) + own) * scale).relu()
        return nodes


def _graph_network(folder: Path) -> Whole:
    torch.manual_seed(0)
    calls = {
        f"{n} nodes": [torch.randn(n, 64).numpy(), torch.randint(n, (2, 8 * n)).numpy()]
        for n in (1000, 20_000)
    }
    return _export(
        _GraphNetwork(), calls, {"nodes": {0: "N"}, "edges": {1: "E"}}, folder / "model.onnx"
    )


class _LogMel(nn.Module):
    """Whisper's front end."""

    def forward(self, sound: torch.Tensor) -> torch.Tensor:
        from transformers.audio_utils import mel_filter_bank

        filters = torch.tensor(mel_filter_bank(201, 80, 0, 8000, 16000, "slaney", "slaney")).to(
            sound.dtype
        )
        pairs = torch.stft(
            sound, 400, 160, window=torch.hann_window(400, dtype=sound.dtype), return_complex=False
        )
        levels = (filters.T @ pairs.square().sum(-1)).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.max() - 8) + 4) / 4


def _log_mel(folder: Path) -> Whole:
    sounds: Sequence[Array] = [speak(text)[None] for text in SENTENCES]
    calls = {f"{sound.size / 16000:.1f} s": [sound] for sound in sounds}
    whole = _export(_LogMel(), calls, {"sound": {1: "T"}}, folder / "model.onnx")
    return replace(whole, reference=lambda x: [_LogMel()(torch.from_numpy(x[0]).double()).numpy()])


MODELS: dict[str, Callable[[Path], Whole]] = {
    "piper": _piper,
    "kokoro": _kokoro,
    "ssdlite": functools.partial(_torchvision, "ssdlite320_mobilenet_v3_large"),
    "faster-rcnn": functools.partial(
        _torchvision, "fasterrcnn_mobilenet_v3_large_320_fpn", box_score_thresh=0.012
    ),
    "detr": _detr,
    "graph-network": _graph_network,
    "log-mel": _log_mel,
}
