"""Models as people download them, each against the runtime made for it."""

import importlib
from argparse import Namespace

# The module that races each. Any other decoder of Llama's family is "llama/NAME".
RACES = {
    "llama/HuggingFaceTB/SmolLM2-135M-Instruct": "decoder",
    "openai/whisper-tiny": "speech",
    "Xenova/all-MiniLM-L6-v2": "encoder",
}
WHOLE = [
    f"whole/{name}"
    for name in ("piper", "kokoro", "ssdlite", "faster-rcnn", "detr", "graph-network", "log-mel")
]


def is_race(name: str) -> bool:
    return name in RACES or name in WHOLE or name.startswith("llama/")


def run(name: str, arguments: Namespace) -> None:
    kind = "whole" if name in WHOLE else RACES.get(name, "decoder")
    module = importlib.import_module(f"benchmark.races.{kind}")
    name = name.removeprefix("llama/")
    text = module.race(name, arguments)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (path := arguments.output / f"{name.rpartition('/')[2]}.md").write_text(text)
    print(f"{text}\nSaved as {path}\n")
