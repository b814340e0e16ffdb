"""Compiled models inside C and C++ programs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from torch import nn

from harness import BUILD, DATA, ROOT, assert_matches, export, randomize, reference, tcc
from library import Library

PROGRAMS = DATA / "programs"
EXAMPLES = ROOT / "examples"
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")
INPUT = (torch.arange(8 * 40 * 40) % 7 - 3.0).view(1, 8, 40, 40)


def output_of(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Two networks that differ only in their weights, compiled in a folder, and their outputs."""
    folder, expected = tmp_path_factory.mktemp("embedding"), []
    for seed, name in enumerate(["first", "second"]):
        torch.manual_seed(seed)
        layers = [nn.Conv2d(8, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.AdaptiveAvgPool2d(1)]
        network = randomize(nn.Sequential(*layers), INPUT, seed=seed)
        expected += reference(network, [INPUT])
        export(network, [INPUT], folder / f"{name}.pt2")
    for output in ("first.o", "first.so"):
        tcc("compile", "first.pt2", "-o", output, cwd=folder)
    for output in ("second.a", "second.so"):
        tcc("compile", "second.pt2", "-o", output, "--input-shape=Nx8x40x40", cwd=folder)
    return folder, expected


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99 SOURCE first.o second.a",
        "gcc -std=c99 -static SOURCE first.o second.a",
        "clang-22 -std=c99 -fuse-ld=lld-22 -no-pie SOURCE first.o second.a",
        "g++ -std=c++11 -x c++ SOURCE -x none ./first.so ./second.so",
    ],
)
def test_two_models_in_one_program_on_eight_threads(models, command):
    folder, expected = models
    words = [PROGRAMS / "two_models.c" if w == "SOURCE" else w for w in command.split()]
    output_of(*words, *STRICT, "-Wl,--fatal-warnings", "-I.", "-o", "two", cwd=folder)
    lines = output_of("./two", cwd=folder).splitlines()
    assert len(lines) == 8 and len(set(lines)) == 1
    actual = torch.tensor([float(word) for word in lines[0].split()]).view(2, 1, 32, 1, 1)
    assert_matches(list(actual), expected, tolerance=1e-4)


def test_idling_forking_one_cpu_and_unloading(models):
    folder, _ = models
    output_of("gcc", PROGRAMS / "lifecycle.c", "-I.", "-o", "lifecycle", cwd=folder)
    output_of("./lifecycle", "./first.so", cwd=folder, env={}, timeout=120)


def test_a_library_needs_only_libc_and_exports_only_its_functions(models):
    library = models[0] / "first.so"
    assert re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", library)) == ["libc.so.6"]
    exported = output_of("nm", "-D", "--defined-only", "-j", library).split()
    declared = re.findall(r"^\w.*\b(first_\w+)\(", library.with_suffix(".h").read_text(), re.M)
    assert sorted(exported) == sorted(declared) and "first_run" in exported


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_library_asks_for_glibcs_symbol_versions(tmp_path, machine):
    def symbols(path):
        return output_of("readelf", "--wide", "--dyn-syms", path)

    places = [Path(f"/lib/{machine}-linux-gnu"), Path(f"/usr/{machine}-linux-gnu/lib")]
    libc = next((p / "libc.so.6" for p in places if (p / "libc.so.6").exists()), None)
    if not libc:
        pytest.skip(f"there is no C library for {machine}")
    model = export(nn.ReLU(), [torch.zeros(2)], tmp_path / "m.pt2")
    tcc("compile", model, "-o", library := tmp_path / "m.so", f"--target={machine}-linux-gnu")
    assert re.search(r"(?s)File: libc\.so\.6.*GLIBC_2\.34", output_of("readelf", "-V", library))

    # Each function must have its newest version that glibc 2.34 has.
    newest = {}
    for name, version in re.findall(r" (\w+)@@?GLIBC_([\d.]+)$", symbols(libc), re.M):
        if (numbers := tuple(map(int, version.split(".")))) <= (2, 34):
            newest[name] = max(numbers, newest.get(name, ()))
    asked = re.findall(r"GLOBAL +DEFAULT +UND (\S+)", symbols(library))
    names = [symbol.partition("@")[0] for symbol in asked]
    assert "pthread_create" in names
    assert asked == [f"{name}@GLIBC_{'.'.join(map(str, newest[name]))}" for name in names]


@pytest.mark.parametrize("strip", ["strip", "llvm-strip-22"])
def test_a_stripped_library_still_works(models, tmp_path, strip):
    folder, expected = models
    output_of(strip, folder / "first.so", "-o", tmp_path / "first.so")
    assert "1x8x40x40" in tcc("inspect", tmp_path / "first.so").stdout
    assert_matches(Library(tmp_path / "first.so")(INPUT), expected[:1], tolerance=1e-4)


def test_a_header_suits_any_names_and_sits_beside_the_runtimes(tmp_path):
    class Awkward(nn.Module):
        def forward(self, int, instance, NULL, größe):
            return int + instance + NULL, größe.logical_not()

    inputs = [*torch.ones(3, 2), torch.ones(2, dtype=torch.bool)]
    tcc("compile", export(Awkward(), inputs, tmp_path / "a.pt2"), "-o", tmp_path / "lib3-d.o")
    uses = "int main(void) { return model_3_d_run(0, 0, 0, 0, 0, 0, 0); }\n"
    (tmp_path / "a.c").write_text(f'#include "lib3-d.h"\n#include <tcc/runtime.h>\n{uses}')
    for compiler in (["gcc", "-std=c99"], ["g++", "-x", "c++"]):
        output_of(
            *compiler, *STRICT, f"-I{ROOT}/runtime/include", "-fsyntax-only", tmp_path / "a.c"
        )


def build_classifier(folder, *flags):
    tcc("compile", EXAMPLES / "demo" / "fashion.pt2", "-o", folder / "fashion.o", *flags)
    sources = (EXAMPLES / "classify.c", "fashion.o")
    output_of("cc", "-std=c99", *STRICT, "-I.", *sources, "-o", "classify", cwd=folder)
    return folder / "classify", EXAMPLES / "demo" / "sneaker.pgm"


def test_the_example_that_links_a_model(tmp_path):
    assert output_of(*build_classifier(tmp_path)) == "sneaker\n"


def test_the_example_that_opens_a_model(models, tmp_path):
    runtime = (f"-I{ROOT}/runtime/include", f"-L{BUILD}/lib", "-ltcc_runtime")
    output_of("cc", "-std=c99", *STRICT, EXAMPLES / "open_model.c", *runtime, "-o", tmp_path / "a")
    text = output_of(
        tmp_path / "a", models[0] / "second.so", env={"LD_LIBRARY_PATH": BUILD / "lib"}
    )
    assert text == "input: f32 1x8x40x40\noutput0: f32 1x32x1x1\n"


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
@pytest.mark.parametrize(
    ("cpu", "runs_on", "refused_on", "missing"),
    [
        ("x86-64-v2", "Nehalem", "core2duo", "sse4.2"),
        ("x86-64-v3", "Haswell", "Nehalem", "avx2"),
        ("x86-64-v3", None, "Haswell,-fma", "fma"),
        ("x86-64-v4", None, "Haswell", "avx512f"),
    ],
)
def test_an_older_cpu_gets_a_message(tmp_path, cpu, runs_on, refused_on, missing):
    command = build_classifier(tmp_path, "--cpu", cpu)
    if runs_on:
        assert output_of("qemu-x86_64", "-cpu", runs_on, *command) == "sneaker\n"
    assert f"needs {missing}," in output_of("qemu-x86_64", "-cpu", refused_on, *command, status=1)
