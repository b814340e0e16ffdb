"""--weight-type: exact where the weights are, close elsewhere, and as small as it says."""

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import tcc
import tcc.transformers
from decoders import divergence, prompt_of, scores_of, small_decoder
from harness import AVX2, AVX512, Variant, assert_matches, compile_library, export, reference
from harness import tcc as command

TYPES = ["f16", "bf16", "int8", "int4"]
BYTES = {"f16": 2, "bf16": 2, "int8": 34 / 32, "int4": 18 / 32}
TARGETS = [
    AVX2,
    AVX512,
    Variant("sse", ("--cpu", "x86-64-v2")),
    Variant("several", ("--cpu", "znver4,x86-64-v3")),
]


def lossless(rows, columns, largest):
    """Whole numbers times a power of two, with the same extreme in each block of 32."""
    values = torch.randint(1 - abs(largest), abs(largest), (rows, columns)).float()
    for row in range(rows):
        values[row, row % 8 :: 32] = largest
    return values * 2.0 ** torch.randint(-1, 1, (rows, 1))


class Tied(torch.nn.Module):
    def __init__(self, table, layer):
        super().__init__()
        self.table, self.layer = torch.nn.Parameter(table), torch.nn.Parameter(layer)
        self.bias = torch.nn.Parameter(torch.randn(len(layer)))

    def forward(self, ids, x):
        return (
            F.embedding(ids, self.table),
            F.linear(x, self.table),
            F.linear(x, self.layer, self.bias).relu(),
        )


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
@pytest.mark.parametrize("kind", TYPES)
def test_weights_that_fit_lose_nothing(kind, target, tmp_path):
    channels = 200
    module = Tied(
        lossless(77, channels, -128), lossless(130, channels, -8 if kind == "int4" else -128)
    )

    def inputs(rows):
        x = lossless(rows, channels, 127)
        # Four bytes together must stay within 128, so only one for each block is exact.
        x = torch.where(x.abs() == x.abs().amax(1, keepdim=True), x, 0 * x) if kind[0] == "i" else x
        return [torch.randint(77, (rows,)), x]

    rows = Dim("rows")
    path = export(module, inputs(9), tmp_path / "m.pt2", dynamic_shapes=[{0: rows}] * 2)
    for flags, counts in [
        (["--input-shape=N", f"--input-shape=Nx{channels}"], (1, 2, 17)),
        (["--input-shape=45", f"--input-shape=45x{channels}"], (45,)),
    ]:
        library = compile_library(path, "--weight-type", kind, *target.flags, *flags)
        for call in map(inputs, counts):
            assert_matches(library(*call), reference(module, call), 1e-5)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_extreme_bytes_do_not_saturate(target, tmp_path):
    layer = torch.nn.Linear(256, 64, bias=False)
    layer.weight.data = torch.tensor([1.0, -1.0]).repeat(32)[:, None].expand(64, 256).clone()
    x = torch.tensor([[1.0], [-1.0], [1e30], [1e-30], [0.0]]).expand(5, 256).clone()
    path = export(layer, [x], tmp_path / "m.pt2")
    for kind in ("int8", "int4"):
        (actual,) = compile_library(path, "--weight-type", kind, *target.flags)(x)
        torch.testing.assert_close(actual, reference(layer, [x])[0], rtol=0.02, atol=0)


@pytest.mark.parametrize("kind", TYPES)
def test_a_nan_reaches_its_own_row(kind):
    layer, x = torch.nn.Linear(64, 32), torch.randn(3, 64)
    x[1, 40] = torch.nan
    actual = torch.as_tensor(tcc.compile(layer, x, weight_type=kind)(x))
    assert actual.isnan().all(1).tolist() == actual.isnan().any(1).tolist() == [False, True, False]


@pytest.mark.parametrize("kind", TYPES)
def test_sizes_and_errors(kind):
    layer, x = torch.nn.Linear(2048, 1024, bias=False), torch.randn(20, 2048)
    model = tcc.compile(layer, x, weight_type=kind)
    assert model.path.stat().st_size < BYTES[kind] * layer.weight.numel() + 150_000
    expected = layer(x).detach()
    error = (torch.as_tensor(model(x)) - expected).norm() / expected.norm()
    # Uniform weights in n steps are off by 1/n of their size; the inputs' rounding adds to that.
    assert error < {"f16": 3e-4, "bf16": 3e-3, "int8": 0.012, "int4": 1 / 15}[kind]


def test_a_tied_table_is_stored_once():
    module = Tied(torch.randn(4096, 128), torch.randn(16, 128))
    inputs = torch.randint(4096, (5,)), torch.randn(5, 128)
    model = tcc.compile(module, inputs)
    assert model.path.stat().st_size < 1.1 * module.table.nbytes
    assert_matches([*map(torch.as_tensor, model(*inputs))], reference(module, inputs), 1e-5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_weights_stay_narrow(dtype):
    layer, x = torch.nn.Linear(1024, 1024).to(dtype), torch.randn(3, 1024).to(dtype)
    model = tcc.compile(layer, x)
    assert model.path.stat().st_size < 1.1 * layer.weight.nbytes
    torch.testing.assert_close(torch.as_tensor(model(x)).to(dtype), layer(x).detach())


def test_calibration_spares_the_channels_that_matter():
    layer, sizes = torch.nn.Linear(256, 256), torch.where(torch.arange(256) % 32 == 5, 20.0, 1.0)
    x, samples = torch.randn(64, 256) * sizes, torch.randn(256, 256) * sizes

    def error(**options):
        return (
            torch.as_tensor(tcc.compile(layer, x, weight_type="int4", **options)(x)) - layer(x)
        ).norm()

    assert error(calibration=samples) < 0.8 * error()


@pytest.mark.parametrize(("kind", "limit"), [("int8", 0.02), ("int4", 0.12)])
def test_small_weights_may_meet_large_inputs(kind, limit):
    layer, sizes = torch.nn.Linear(256, 256), torch.where(torch.arange(256) % 16 == 5, 20.0, 1.0)
    layer.weight.data /= sizes
    x = torch.randn(64, 256) * sizes
    expected = layer(x).detach()
    actual = torch.as_tensor(tcc.compile(layer, x, weight_type=kind)(x))
    assert (actual - expected).norm() < limit * expected.norm()


def test_a_layer_can_keep_its_floats():
    module, x = torch.nn.Sequential(torch.nn.Linear(64, 64)), torch.randn(2, 64)
    model = tcc.compile(module, x, weight_type="int4", keep_float="0")
    torch.testing.assert_close(torch.as_tensor(model(x)), module(x).detach())


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    torch.manual_seed(0)
    model, path = small_decoder(initializer_range=0.1), tmp_path_factory.mktemp("decoder") / "m.pt2"
    torch.export.save(tcc.transformers.export(model, 200)["run"], path)
    return model, path


@pytest.mark.parametrize(
    ("kind", "limit"), [("f16", 1e-5), ("bf16", 3e-4), ("int8", 3e-3), ("int4", 0.1)]
)
def test_a_decoder_stays_close(decoder, kind, limit, tmp_path):
    (model, path), ids = decoder, prompt_of(180)
    command("compile", path, "-o", tmp_path / "m.so", "--keep-state", "--weight-type", kind)
    session, ends = tcc.load(tmp_path / "m.so").session(), [100, 107, *range(108, 181)]
    actual = [
        session([ids[a:b]], list(range(a, b)))[0] for a, b in zip([0, *ends], ends, strict=False)
    ]
    expected = scores_of(model, ids)[[end - 1 for end in ends]]
    assert divergence(expected, torch.stack([*map(torch.as_tensor, actual)])) < limit
