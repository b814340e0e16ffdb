"""Trains on one runtime, in a process that holds nothing else: training_worker PEER FOLDER THREADS.

It reports the error of its first gradients. Then, for each number of seconds on its input, it times
steps for that long. `training_worker export FOLDER NETWORK BATCH` makes the files that it reads.
"""

import ctypes
import json
import os
import sys
from ctypes import byref, c_double, c_int64, c_void_p
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.artifacts import BUILD
from benchmark.worker import Array, peak_bytes, time_calls

# A low rate keeps the loss of the one batch from vanishing, which would make denormals.
RATE, MOMENTUM = 1e-4, 0.9
# The check compares every so many gradients, so that it adds nothing to the peak memory.
STRIDE = 61


class TorchTrainer:
    def __init__(self, peer: str, folder: Path, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        layout = torch.channels_last if peer == "channels_last" else torch.contiguous_format
        # This pickle is the one that `export` wrote.
        network = torch.load(folder / "network.pt", weights_only=False)
        self.network = network.to(memory_format=layout)
        data = np.load(folder / "data.npz")
        self.x = torch.from_numpy(data["x"]).contiguous(memory_format=layout)
        self.y = torch.from_numpy(data["y"])
        self.optimizer = torch.optim.SGD(self.network.parameters(), RATE, MOMENTUM)
        self.loss = torch.nn.functional.cross_entropy
        self.set_training = self.network.train

    def backward(self) -> None:
        self.optimizer.zero_grad()
        self.loss(self.network(self.x), self.y).backward()

    def update(self) -> None:
        self.optimizer.step()

    def some_gradients(self) -> Array:
        parts, offset = [], 0
        for parameter in self.network.parameters():
            parts.append(parameter.grad.flatten()[-offset % STRIDE :: STRIDE].numpy().copy())
            offset += parameter.numel()
        return np.concatenate(parts)


class TccTrainer:
    def __init__(self, peer: str, folder: Path, threads: int) -> None:
        os.environ["TCC_NUM_THREADS"] = str(threads)
        self.api = ctypes.CDLL(str(BUILD / "lib" / "libtcc_runtime.so"))
        self.api.tcc_last_error.restype = ctypes.c_char_p
        self.api.tcc_tensor_data.restype = ctypes.POINTER(ctypes.c_float)
        self.api.tcc_tensor_size.restype = c_int64
        self.module = self.create("module_open", bytes(folder / "model.so"), None)
        data = self.create("checkpoint_open", bytes(folder / "data.npz"))
        self.x, self.y = (self.create("checkpoint_read", data, name) for name in (b"x", b"y"))
        # The size, and the first two fields of a tcc_sgd_options.
        options = np.array([(24, RATE, MOMENTUM)], dtype="u8,f8,f8")
        self.optimizer = self.create("optimizer_sgd", self.module, c_void_p(options.ctypes.data))
        self.output, self.gradient = c_void_p(), c_void_p()

    def call(self, name: str, *arguments: Any) -> None:
        if getattr(self.api, f"tcc_{name}")(*arguments):
            raise RuntimeError(self.api.tcc_last_error().decode())

    def create(self, name: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    def set_training(self, training: bool) -> None:
        self.api.tcc_module_set_training(self.module, training)

    def backward(self) -> None:
        one, cross_entropy, to_parameters = c_int64(1), 0, 2
        self.call("module_zero_gradients", self.module)
        self.call("module_forward", self.module, byref(self.x), one, byref(self.output), one)
        gradient = byref(self.gradient)
        self.call("loss", cross_entropy, self.output, self.y, byref(c_double()), gradient)
        self.call("module_backward", self.module, to_parameters, gradient, one, None, one)

    def update(self) -> None:
        self.call("optimizer_step", self.optimizer)

    def some_gradients(self) -> Array:
        flat = self.create("module_flat_gradients", self.module)
        shape = (self.api.tcc_tensor_size(flat),)
        return np.ctypeslib.as_array(self.api.tcc_tensor_data(flat), shape)[::STRIDE].copy()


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
    if name == "mnist":
        network, x = mnist_network(), torch.randn(batch, 1, 28, 28)
    else:
        network, (x,) = networks.build(name, batch)
    with torch.no_grad():
        classes = network(x).shape[1]
    network.train()
    np.savez(folder / "data.npz", x=x.numpy(), y=torch.randint(classes, (batch,)).numpy())
    torch.save(network, folder / "network.pt")
    has_dropout = any(isinstance(m, torch.nn.Dropout) and m.p > 0 for m in network.modules())
    gradients = first_gradients(TorchTrainer("contiguous", folder, 1), has_dropout)
    np.savez(folder / "expected.npz", gradients=gradients, has_dropout=has_dropout)
    torch.export.save(torch.export.export(network, (x,)), folder / "model.pt2")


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
        trainer.update()

    for line in sys.stdin:
        print(json.dumps([time_calls(step, [], float(line)), peak_bytes(), idle_bytes]), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    else:
        serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
