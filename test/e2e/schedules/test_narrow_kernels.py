"""Products and pools of bytes and of bf16, on seeded shapes, against exact arithmetic."""

import random

import pytest
import torch
from torch.nn import functional

from harness import VARIANTS, Variant, assert_matches, compile_library

TYPE_NAMES = {
    torch.uint8: "ui8",
    torch.int8: "i8",
    torch.int32: "i32",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
}
# No CPU level has the dot instructions, which only the host may bring.
CPUS = [*VARIANTS, Variant("sse4", ("--cpu", "x86-64-v2")), Variant("host", ())]


def type_of(tensor):
    return f"tensor<{''.join(f'{n}x' for n in tensor.shape)}{TYPE_NAMES[tensor.dtype]}>"


class Module:
    """Independent ops in the tcc dialect, each with its own input and output."""

    def __init__(self, precision):
        self.in_bytes = precision != "bf16"
        # Any two weights of 7 bits are a small pair.
        self.weight_divisor = 2 if precision == "int7" else 1
        self.inputs, self.expected, self.lines = [], [], []

    def draw(self, shape, signed=False):
        # Small whole numbers keep the sums of bf16 exact too.
        if not self.in_bytes:
            return torch.randint(-15, 16, shape).bfloat16()
        values = torch.randint(256, shape, dtype=torch.uint8)
        return values.view(torch.int8) // self.weight_divisor if signed else values

    def add(self, op, x, weight, attributes, expected):
        index = len(self.inputs)
        self.inputs.append(x)
        self.expected.append(expected.to(torch.int32 if self.in_bytes else torch.float32))
        operands, types = f"%x{index}", type_of(x)
        if weight is not None:
            digits = weight.contiguous().view(torch.uint8).numpy().tobytes().hex()
            self.lines.append(f'%w{index} = tcc.constant dense<"0x{digits}"> : {type_of(weight)}')
            operands, types = f"{operands}, %w{index}", f"{types}, {type_of(weight)}"
        result = type_of(self.expected[-1])
        self.lines.append(f"%y{index} = tcc.{op} {operands} {attributes} : ({types}) -> {result}")

    def add_convolution(self, x, weight, stride=1, padding=0, dilation=1, groups=1):
        y = functional.conv2d(x.double(), weight.double(), None, stride, padding, dilation, groups)
        window = f"stride {[stride] * 2} padding {[padding] * 4} dilation {[dilation] * 2}"
        self.add("conv2d", x, weight, f"{window} groups {groups}", y)

    def save(self, folder):
        arguments = ", ".join(f"%x{i}: {type_of(x)}" for i, x in enumerate(self.inputs))
        results = ", ".join(f"%y{i}" for i in range(len(self.expected)))
        types = ", ".join(map(type_of, self.expected))
        lines = [f"func.func @main({arguments}) -> ({types}) {{", *self.lines]
        path = folder / "model.mlir"
        path.write_text("\n".join([*lines, f"return {results} : {types}", "}"]))
        return path

    def check(self, folder, variant):
        library = compile_library(self.save(folder), *variant.flags)
        assert_matches(library(*self.inputs), self.expected, 0)


def add_random_ops(module, draw):
    groups = draw.choice([1, 1, 1, 2, 3, 19])
    inputs = 1 if groups == 19 else draw.choice([2, 3, 4, 8, 12, 36, 64])
    filters = 1 if groups == 19 else draw.choice([1, 2, 5, 16, 23, 48, 70])
    kernel, dilation = draw.choice([1, 1, 2, 3, 5]), draw.choice([1, 1, 2])
    sides = [dilation * (kernel - 1) + draw.randint(1, 17) for _ in range(2)]
    x = module.draw((draw.choice([1, 2]), groups * inputs, *sides))
    weight = module.draw((groups * filters, inputs, kernel, kernel), signed=True)
    module.add_convolution(
        x, weight, draw.choice([1, 2]), draw.randint(0, kernel), dilation, groups
    )

    inner = draw.choice([4, 6, 7, 32, 100, 516])
    x = module.draw((*draw.choice([(), (3,)]), draw.choice([1, 5, 31]), inner))
    weight = module.draw((inner, draw.choice([1, 3, 10, 33, 96])), signed=True)
    module.add("matmul", x, weight, "", x.double() @ weight.double())

    x = module.draw((1, draw.choice([1, 5, 32]), draw.randint(3, 20), draw.randint(3, 20)))
    padding = draw.randint(0, 1)
    window = f"kernel [3, 3] stride [2, 2] padding {[padding] * 4} dilation [1, 1]"
    module.add("max_pool2d", x, None, window, functional.max_pool2d(x.double(), 3, 2, padding))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
@pytest.mark.parametrize("precision", ["int8", "int7", "bf16"])
@pytest.mark.parametrize("cpu", CPUS, ids=lambda cpu: cpu.name)
def test_narrow_ops_are_exact(cpu, precision, seed, tmp_path):
    module, draw = Module(precision), random.Random(f"{seed} {cpu.name} {precision}")
    for _ in range(8):
        add_random_ops(module, draw)
    module.check(tmp_path, cpu)


@pytest.mark.parametrize(
    "pair", [(-128, -128), (127, 127), (127, 1), (127, 2), (-128, 0), (-128, -1)]
)
@pytest.mark.parametrize("cpu", CPUS, ids=lambda cpu: cpu.name)
def test_the_largest_bytes_do_not_saturate(cpu, pair, tmp_path):
    module = Module("int8")
    weight = torch.tensor(pair * 256, dtype=torch.int8).view(1, 512, 1, 1)
    x = torch.full((1, 512, 4, 4), 255, dtype=torch.uint8)
    module.add_convolution(x, weight.expand(32, 512, 3, 3), padding=1)
    module.check(tmp_path, cpu)
