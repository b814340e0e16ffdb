"""Models cross-compiled for AArch64, run under qemu-user and compared with PyTorch."""

import functools
import random
import subprocess

import pytest
import torch
from torch import nn

import harness
from cases import check_cases
from emulation import ARM_CC, ARM_LIBC, ARM_QEMU, EmulatedLibrary, build_runner, needs_qemu
from harness import NETWORK_TOLERANCE, ROOT, Variant, assert_matches, check, export, tcc, tcc_error
from networks import build
from op_cases import GROUPS
from schedules import test_kernels as kernels
from schedules import test_narrow_kernels as narrow
from sweeps import SWEEPS, draw

pytestmark = needs_qemu

TARGET = ("--target", "aarch64-linux-gnu")
NEON = Variant("neon", TARGET)
ARM_O0 = Variant("arm-O0", (*TARGET, "-O0"))
DEMO = ROOT / "examples" / "demo"


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return build_runner(tmp_path_factory.mktemp("arm"), ARM_CC)


@pytest.fixture(autouse=True)
def _emulate(runner, monkeypatch):
    monkeypatch.setattr(harness, "Library", functools.partial(EmulatedLibrary, (*ARM_QEMU, runner)))


def test_a_draw_of_every_sweep(tmp_path):
    cases = [case for family in SWEEPS for case in draw(family, seed=0, count=3)]
    check_cases(cases, tmp_path, variants=[NEON])


@pytest.mark.slow
@pytest.mark.parametrize("family", SWEEPS)
def test_sweeps(family, tmp_path):
    check_cases(draw(family, seed=1, count=15), tmp_path, variants=[NEON, ARM_O0])


@pytest.mark.slow
@pytest.mark.parametrize("group", GROUPS)
def test_every_op(group, tmp_path):
    check_cases(GROUPS[group], tmp_path, variants=[NEON])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "count"),
    [*kernels.SWEEPS.items(), (kernels.winograd, 6), (kernels.chain, 4)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_schedules(make, count, tmp_path):
    check(*kernels.draw_cases(make, count, seed=0), tmp_path, variants=[NEON], tolerance=3e-5)


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("resnet18", 64),
        pytest.param("resnet18", 224, marks=pytest.mark.slow),
        pytest.param("mobilenet_v3_small", 96, marks=pytest.mark.slow),
    ],
)
def test_networks(name, side, tmp_path):
    check(*build(name, side), tmp_path, variants=[NEON], tolerance=NETWORK_TOLERANCE)


# What a library with narrow products chooses on each of qemu's processors.
DOT_LEVELS = {
    "cortex-a53": "generic",
    "neoverse-n1": "generic+dotprod",
    "max": "generic+dotprod+i8mm+bf16",
}


def run_on(cpu, runner, library, inputs):
    emulated = EmulatedLibrary(("qemu-aarch64", "-cpu", cpu, "-L", ARM_LIBC, runner), library)
    outputs = emulated(*inputs)
    assert emulated.cpu == DOT_LEVELS[cpu]
    return outputs


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_each_level_of_dot_products_is_exact(precision, runner, tmp_path):
    module, dice = narrow.Module(precision), random.Random(0)
    for _ in range(6):
        narrow.add_random_ops(module, dice)
    tcc("compile", module.save(tmp_path), "-o", tmp_path / "a.so", "--name=model", *TARGET)
    for cpu in DOT_LEVELS:
        assert_matches(run_on(cpu, runner, tmp_path / "a.so", module.inputs), module.expected, 0)


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_narrow_weights_give_the_same_at_each_level(kind, runner, tmp_path):
    layer, inputs = nn.Linear(200, 70), [torch.randn(7, 200)]
    model = export(layer, inputs, tmp_path / "m.pt2")
    tcc("compile", model, "-o", tmp_path / "a.so", "--name=model", "--weight-type", kind, *TARGET)
    plain, *others = (run_on(cpu, runner, tmp_path / "a.so", inputs) for cpu in DOT_LEVELS)
    assert_matches(plain, harness.reference(layer, inputs), 0.15 if kind == "int4" else 0.02)
    for outputs in others:
        assert_matches(outputs, plain, 0)


def test_a_training_step(runner, tmp_path):
    layers = [nn.Conv2d(3, 40, 3, bias=False), nn.BatchNorm2d(40), nn.SiLU(), nn.MaxPool2d(2)]
    network = nn.Sequential(*layers, nn.Conv2d(40, 32, 3), nn.Flatten(), nn.Linear(32 * 36, 9))
    x, seed = torch.randn(4, 3, 18, 18), torch.randn(4, 9)
    model = export(network, [x], tmp_path / "a.pt2")
    tcc("compile", model, "-o", tmp_path / "model.so", "--train", *TARGET)
    given = x.numpy().tobytes() + seed.numpy().tobytes()
    output = subprocess.check_output(
        [*ARM_QEMU, runner, tmp_path / "model.so", "train"], input=given
    )
    wanted = torch.autograd.grad(network(x.requires_grad_()), [x, *network.parameters()], seed)
    got = torch.frombuffer(bytearray(output), dtype=torch.float32).split(
        [g.numel() for g in wanted]
    )
    assert_matches(got, [gradient.flatten() for gradient in wanted], NETWORK_TOLERANCE)


def test_the_callers_rounding_mode_is_set_aside(tmp_path):
    check(torch.add, [torch.randn(999), torch.randn(999)], tmp_path, variants=[NEON], tolerance=0)


@pytest.mark.parametrize(
    ("output", "flags"),
    [
        ("fashion.o", []),
        ("fashion.a", ["--separate-weights"]),
        ("fashion.so", ["--cpu=neoverse-n1"]),
    ],
)
def test_a_program_links_the_model(output, flags, tmp_path):
    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / output, *TARGET, *flags, env={})
    sources = (ROOT / "examples" / "classify.c", tmp_path / output)
    subprocess.run([*ARM_CC, f"-I{tmp_path}", *sources, "-o", tmp_path / "a"], check=True)
    command = [*ARM_QEMU, tmp_path / "a", DEMO / "sneaker.pgm"]
    assert subprocess.check_output(command, text=True) == "sneaker\n"


def test_a_library_suits_pages_of_64_kilobytes(tmp_path):
    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / "a.so", *TARGET)
    table = subprocess.check_output(["readelf", "-lW", tmp_path / "a.so"], text=True)
    end, page = 0, 1 << 16
    segments = [line.split() for line in table.splitlines() if line.strip().startswith("LOAD")]
    for _, offset, address, _, _, size, *_ in segments:
        offset, address, size = (int(number, 16) for number in (offset, address, size))
        assert (address - offset) % page == 0 and address // page * page >= end, table
        end = address + size
    assert len(segments) > 2


def test_this_machine_describes_the_library_but_refuses_to_run_it(tmp_path):
    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / "a.so", *TARGET)
    assert "aarch64" in tcc("inspect", tmp_path / "a.so").stdout
    assert "another architecture" in tcc_error("bench", tmp_path / "a.so")
    assert "another architecture" in tcc_error("bench", DEMO / "fashion.pt2", *TARGET)


@pytest.mark.slow
def test_the_runtime_library_builds_and_passes_its_tests(tmp_path):
    sysroot = harness.BUILD / "arm64"
    subprocess.run([ROOT / "tools" / "arm-sysroot", sysroot], check=True)
    folder, toolchain = harness.BUILD / "arm", ROOT / "cmake" / "aarch64-linux-gnu.cmake"
    options = ("-GNinja", f"-DCMAKE_SYSROOT={sysroot}", "-DTCC_WERROR=ON")
    subprocess.run(["cmake", ROOT, "-B", folder, "--toolchain", toolchain, *options], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    subprocess.run(["ctest", "--test-dir", folder, "--output-on-failure"], check=True)

    tcc("compile", DEMO / "fashion.pt2", "-o", tmp_path / "a.so", *TARGET)
    runtime = (f"-I{ROOT}/runtime/include", f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib")
    compiler = ("clang-22", "--target=aarch64-linux-gnu", f"--sysroot={sysroot}", "-fuse-ld=lld-22")
    source = ROOT / "examples" / "open_model.c"
    subprocess.run([*compiler, source, *runtime, "-ltcc_runtime", "-o", tmp_path / "a"], check=True)
    command = ["qemu-aarch64", "-L", sysroot, tmp_path / "a", tmp_path / "a.so"]
    assert "output0: f32 1x10" in subprocess.check_output(command, text=True)
