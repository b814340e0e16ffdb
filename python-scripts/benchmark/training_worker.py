"""Trains on one runtime, in a process that holds nothing else: training_worker PEER FOLDER THREADS.

It reports the error of its first gradients. Then, for each number of seconds on its input, it times
steps for that long. `training_worker export FOLDER NETWORK BATCH` makes the files that it reads.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import tcc
from benchmark.worker import Array, peak_bytes, time_calls

# A low rate keeps the loss of the one batch from vanishing, which would make denormals.
RATE, MOMENTUM = 1e-4, 0.9
# The check compares every so many gradients, so that it adds nothing to the peak memory.
STRIDE = 61
TOKENS = 64


def inputs_in(data: Any) -> list[Array]:
    return [data[name] for name in data if name != "y"]


class TorchTrainer:
    def __init__(self, peer: str, folder: Path, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        layout = torch.channels_last if peer == "channels_last" else torch.contiguous_format
        # This pickle is the one that `export` wrote.
        network = torch.load(folder / "network.pt", weights_only=False)
        self.network = network.to(memory_format=layout)
        data = np.load(folder / "data.npz")
        inputs = [torch.from_numpy(x) for x in inputs_in(data)]
        self.inputs = [x.contiguous(memory_format=layout) if x.dim() == 4 else x for x in inputs]
        self.y = torch.from_numpy(data["y"])
        self.optimizer = torch.optim.SGD(self.network.parameters(), RATE, MOMENTUM, fused=True)
        self.loss = torch.nn.functional.cross_entropy
        self.set_training = self.network.train

    def backward(self) -> None:
        self.optimizer.zero_grad()
        self.loss(self.network(*self.inputs), self.y).backward()

    def some_gradients(self) -> Array:
        parts, offset = [], 0
        for parameter in self.network.parameters():
            parts.append(parameter.grad.flatten()[-offset % STRIDE :: STRIDE].numpy().copy())
            offset += parameter.numel()
        return np.concatenate(parts)


class TccTrainer:
    def __init__(self, peer: str, folder: Path, threads: int) -> None:
        self.module = tcc.Module(folder / "model.so", threads)
        data = np.load(folder / "data.npz")
        self.inputs, self.y = inputs_in(data), data["y"]
        self.optimizer = tcc.SGD(self.module, lr=RATE, momentum=MOMENTUM)
        self.set_training = self.module.train

    def backward(self) -> None:
        self.module.zero_grad()
        _, gradient = tcc.loss("cross_entropy", self.module.forward(*self.inputs), self.y)
        self.module.backward(gradient, inputs=False)

    def some_gradients(self) -> Array:
        return self.module.flat_gradients()[::STRIDE].copy()


def first_gradients(trainer: TorchTrainer | TccTrainer, has_dropout: bool) -> Array:
    """No two runtimes draw the same masks, so a network with dropout is checked without."""
    trainer.set_training(not has_dropout)
    trainer.backward()
    trainer.set_training(True)
    return trainer.some_gradients()


def export(folder: Path, name: str, batch: int) -> None:
    import torch

    from zoo import networks
    from zoo.mnist import mnist_network

    torch.manual_seed(0)
    inputs: tuple[torch.Tensor, ...]
    if name == "mnist":
        network, inputs = mnist_network(), (torch.randn(batch, 1, 28, 28),)
    elif name == "words":
        network, inputs = networks.WordClassifier(), networks.padded_texts(batch, TOKENS)[:1]
    elif name == "all-MiniLM-L6-v2":
        network = networks.TextClassifier(f"sentence-transformers/{name}", classes=4)
        inputs = networks.padded_texts(batch, TOKENS)
    else:
        network, inputs = networks.build(name, batch)
    with torch.no_grad():
        classes = network(*inputs).shape[1]
    network.train()
    np.savez(folder / "data.npz", *inputs, y=torch.randint(classes, (batch,)).numpy())
    torch.save(network, folder / "network.pt")
    has_dropout = any(isinstance(m, torch.nn.Dropout) and m.p > 0 for m in network.modules())
    gradients = first_gradients(TorchTrainer("contiguous", folder, 1), has_dropout)
    np.savez(folder / "expected.npz", gradients=gradients, has_dropout=has_dropout)
    torch.export.save(torch.export.export(network, inputs), folder / "model.pt2")


def serve(peer: str, folder: Path, threads: int) -> None:
    # An optimizer imports the first of these when it is made.
    for module in [] if peer == "tcc" else ["torch._dynamo", "zoo.networks"]:
        import_module(module)
    idle_bytes = peak_bytes()
    trainer = (TccTrainer if peer == "tcc" else TorchTrainer)(peer, folder, threads)
    expected = np.load(folder / "expected.npz")
    difference = first_gradients(trainer, bool(expected["has_dropout"])) - expected["gradients"]
    error = np.linalg.norm(difference) / np.linalg.norm(expected["gradients"])
    print(json.dumps(float(error)), flush=True)

    def step(inputs: list[Array]) -> Any:
        trainer.backward()
        trainer.optimizer.step()

    for line in sys.stdin:
        print(json.dumps([time_calls(step, [], float(line)), peak_bytes(), idle_bytes]), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    else:
        serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
