"""What scripted code may do. PyTorch's own interpreter, or Python, gives the right answer."""

import enum
import math
import random
from typing import Final, NamedTuple, Optional

import pytest
import torch
from torch import Tensor, nn

from harness import O0, check_file, compile_library, reference
from library import RunError
from scripting import check_scripted, save, script, shape_flags


class Loops(nn.Module):
    def forward(self, x):
        for i in range(6):
            if i == 1:
                continue
            if i == 4:
                break
            x = x * 2 + i
        for i in range(x.size(1) - 1, 0, -2):
            x = x + x[:, i : i + 1]
        for i, (row, scale) in enumerate(zip(x, [2.0, 3.0])):  # noqa: B905
            x = x + row * scale - i
        while x.size(1) > 1:
            x = x[:, ::2].tanh()
            if x.size(1) == 2:
                return x
        return -x


class Lists(nn.Module):
    def forward(self, x):
        a = [i * i for i in range(1, 8)]
        a[1] = -2
        del a[0]
        a += [3, 3]
        a.insert(-1, 40)
        a.extend(a[::-3])
        a.remove(16)
        last = a.pop()
        b = sorted(a) + [1] * 2 + 2 * [5] + list(x.shape[-1:])
        b.reverse()
        c = a.copy()
        c.sort(reverse=True)
        facts = [last, a.index(40), a.count(3), min(a), max(a), sum(a), len(b), int(9 in a)]
        facts += [int(a == c), int(a != b), int(any([False, True])), int(all([1, 0]))]
        parts = [x, -x]
        parts.append(parts.pop(0) * 2)
        return torch.tensor(a + b + c + facts), torch.stack(parts)


class Dicts(nn.Module):
    def __init__(self):
        super().__init__()
        self.scales = {"a": 1.5, "b": -2.0}

    def forward(self, x):
        d = {"b": x, "a": -x}
        d["c"] = d.pop("b") + 1
        d.update({"d": x * x, "a": x / 3})
        d.setdefault("e", x.exp())
        del d["d"]
        for key, value in d.items():
            x = x * self.scales.get(key, 0.5) + value
        if "c" in d and "z" not in d:
            d["sum"] = x + len(d.keys())
        return d


class Strings(nn.Module):
    def __init__(self):
        super().__init__()
        self.mode = " Avg+max+\u00e9\n"

    def forward(self, x):
        modes = self.mode.strip().lower().split("+")
        name = "{}_{}".format("-".join(modes[:2]), x.dim()).replace("-", "\t'\"\\")
        facts = [len(modes), name.find("max"), int(name.startswith("avg")), int(name[-1])]
        facts += [int(name.endswith("2")), int(modes[2] == "\u00e9"), int(modes[0] < modes[1])]
        return torch.tensor(facts + [ord(c) for c in name[1:]]), x * float("2.5")


class Tensors(nn.Module):
    def forward(self, x):
        y = x.clone()
        y[0] = 1e-5
        y[:, 1::2] += 2
        y[y > 2] = float("inf")
        y[..., None, 1:].mul_(2)
        columns: list[int] = torch.arange(1, x.size(1), 2).tolist()
        if x.is_cuda or x.dtype != torch.float32 or x.device.type != "cpu" or len(x) != 2:
            y = torch.fft.fft(y)
        with torch.no_grad():
            z = x.T[columns].to(x.device).double().type_as(x)
        return y, z, torch.jit._wait(torch.jit._fork(torch.relu, x))


class Mode(enum.Enum):
    ADD = 1
    SCALE = 5


class Pair(NamedTuple):
    tensor: Tensor
    count: int


@script
class Counter:
    def __init__(self, start: int):
        self.total = start

    def add(self, amount: int = 2) -> int:
        self.total += amount
        return self.total


def size_of(value: int | list[int] | None) -> int:
    if isinstance(value, int):
        return value
    return -1 if value is None else len(value)


class Objects(nn.Module):
    limit: Final[int] = 3

    def __init__(self):
        super().__init__()
        self.mode = Mode.SCALE
        self.offsets = (torch.randn(7), [1, 2])

    def forward(self, x, mask: Optional[Tensor] = None, pad: tuple[int, int] = (1, -2)):  # noqa: UP045
        counter = Counter(self.limit)
        counter.add(pad[1])
        pair = Pair(x + self.offsets[0], counter.add())
        if self.mode == Mode.SCALE and self.mode.name == "SCALE" and mask is None:
            x = pair.tensor * self.mode.value + pair.count
        return x + size_of(4) * size_of(self.offsets[1]) + size_of(None)


@torch.jit._script.interface
class Layer(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class Containers(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(7, 7), nn.GELU(), nn.Linear(7, 7)])
        self.layers[2].weight = self.layers[0].weight
        self.heads = nn.ModuleDict({"one": nn.Tanh(), "the second": nn.Softmax(-1)})

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        chosen: Layer = self.layers[x.dim()]
        return [head(chosen.forward(x)) for head in self.heads.values()]


def double_input(module, inputs: tuple[Tensor]) -> tuple[Tensor]:
    return (inputs[0] * 2,)


def add_input(module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0]


class Hooks(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(7, 7)
        for module in self, self.inner:
            module.register_forward_pre_hook(double_input)
            module.register_forward_hook(add_input)

    def forward(self, x):
        return self.inner(x).sin()


class State(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.randn(7)

    @torch.jit.export
    def __getstate__(self):
        return self.table * 2, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, bool]):
        self.table = state[0] / 2
        self.training = state[1]

    def forward(self, x):
        return x * self.table


class RunTimeNumbers(nn.Module):
    def forward(self, x):
        peak = float(x.max())
        place = int(x[0].argmax())
        return x / max(peak, 1e-3) + (1 - place // 2), x * math.floor(peak * 3) + x.min().item()


FEATURES = Loops, Lists, Dicts, Strings, Tensors, Objects, Containers, Hooks, State, RunTimeNumbers


@pytest.mark.parametrize("module", FEATURES)
def test_feature(module, tmp_path):
    check_scripted(module(), [torch.randn(2, 7)], tmp_path)


class Arithmetic(nn.Module):
    def __init__(self, seed):
        super().__init__()
        draw = random.Random(seed)
        self.ints = [draw.randint(-50, 50) or 1 for _ in range(12)] + [-1, 2**40]
        self.floats = [draw.uniform(-9, 9) for _ in range(6)] + [2.5, -0.5]

    def forward(self, x):
        ints: list[int] = []
        floats: list[float] = []
        for a in self.ints:
            for b in self.ints:
                ints += [a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, math.gcd(a, b)]
                ints += [min(a, b), max(a, b), abs(a), -a, a << 3, a >> 2, int(a <= b), int(a > b)]
                floats += [a / b, a**2, math.fmod(a, b)]
            for f in self.floats:
                ints += [int(f), math.floor(f), math.ceil(f), int(a < f), int(a >= f), int(bool(f))]
                floats += [a + f, f - a, a * f, a / f, a // f, f % a, max(a, f), round(f), -f]
                floats += [math.sqrt(abs(f)), math.log(abs(f), 3), math.exp(f), math.atan2(f, a)]
        return torch.tensor(ints), torch.tensor(floats, dtype=torch.float64), x


@pytest.mark.parametrize("seed", range(2))
def test_arithmetic_is_torchscripts(seed, tmp_path):
    module, inputs = script(Arithmetic(seed)), [torch.randn(1)]
    expected = reference(module, inputs)
    check_file(save(module, tmp_path), inputs, expected, *shape_flags(inputs), variants=[O0])


class Guarded(nn.Module):
    def forward(self, x):
        assert bool((x >= 0).all()), "negative"
        return x.sqrt()


def test_an_assertion_on_data_is_checked_at_run_time(tmp_path):
    library = compile_library(save(script(Guarded()), tmp_path), "--input-shape", "3")
    assert library(torch.tensor([0.0, 4, 9]))[0].tolist() == [0, 2, 3]
    with pytest.raises(RunError, match=r"test_torchscript_language.py:\d+: assert bool"):
        library(torch.tensor([1.0, -1, 1]))
