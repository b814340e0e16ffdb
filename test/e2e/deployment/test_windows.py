"""Windows programs with compiled models, linked by MinGW and lld-link, and run under Wine."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch

from benchmark.wine import MINGW, start_wine
from foreign import WINDOWS, build_for_windows, output_of, windows_loader
from harness import BUILD, ROOT, assert_matches, export, reference, tcc, tcc_error

EXAMPLES = ROOT / "examples"
DEMO, SNEAKER = EXAMPLES / "demo/fashion.pt2", EXAMPLES / "demo/sneaker.pgm"
STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
MINGW_LIBRARIES = Path("/usr/x86_64-w64-mingw32/lib")
ONE_CPU = (*WINDOWS, "--cpu=x86-64-v3")

# It needs no start-up code, so that lld-link can link it without Microsoft's libraries.
BARE_PROGRAM = """
#include "fashion.h"
#include "other.h"
__declspec(dllimport) void ExitProcess(unsigned);
void start(void) {
  static float image[FASHION_INPUT_SIZE], first[10], second[10];
  tcc_instance *a, *b;
  if (fashion_create(0, &a) || other_create(0, &b)) ExitProcess(1);
  if (fashion_run(a, image, first) || other_run(b, image, second)) ExitProcess(2);
  ExitProcess(first[3] == second[3] && first[3] != first[4] ? 42 : 3);
}
int _fltused;
"""


@pytest.fixture(scope="module")
def wine():
    return start_wine()


@pytest.fixture(scope="module")
def lifecycle(wine, tmp_path_factory):
    return (*wine, build_for_windows("lifecycle", tmp_path_factory.mktemp("lifecycle")))


@pytest.mark.parametrize("ending", [".dll", ".obj", ".lib"])
def test_both_linkers(ending, wine, tmp_path):
    for name in "fashion", "other":
        tcc("compile", DEMO, "-o", tmp_path / (name + ending), *ONE_CPU)
    linked = [name + ending.replace(".dll", ".lib") for name in ("fashion", "other")]
    link = (MINGW, *STRICT, "-I.", EXAMPLES / "classify.c", linked[0], "-o", "classify.exe")
    assert output_of(*link, cwd=tmp_path) == ""
    assert output_of(*wine, tmp_path / "classify.exe", SNEAKER) == "sneaker\n"

    (tmp_path / "bare.c").write_text(BARE_PROGRAM)
    compiler = ("clang-22", "--target=x86_64-pc-windows-msvc", "-ffreestanding")
    output_of(*compiler, "-c", "bare.c", "-o", "bare.obj", cwd=tmp_path)
    system = [MINGW_LIBRARIES / f"lib{name}.a" for name in ("kernel32", "ucrtbase")]
    options = ("/WX", "/entry:start", "/subsystem:console", "/nodefaultlib")
    output_of("lld-link-22", *options, "bare.obj", *linked, *system, cwd=tmp_path)
    output_of(*wine, tmp_path / "bare.exe", status=42)

    facts = json.loads(tcc("inspect", tmp_path / f"fashion{ending}", "--json").stdout)
    assert (facts["target"], facts["name"]) == ("x86_64-windows", "fashion")


def test_a_dlls_imports_exports_and_header(tmp_path):
    tcc("compile", DEMO, "-o", dll := tmp_path / "fashion.dll", *ONE_CPU)
    header = dll.with_suffix(".h").read_text()
    imports = output_of("llvm-readobj-22", "--coff-imports", dll)
    libraries = dict(re.findall(r"(?s)Name: (\w+)\.dll(.*?)}", imports))
    assert sorted(libraries) == ["kernel32", "ucrtbase"]
    for name, symbols in libraries.items():
        offered = output_of("llvm-nm-22", "-j", MINGW_LIBRARIES / f"lib{name}.a").split()
        assert {*re.findall(r"Symbol: (\w+)", symbols)} <= {*offered}
    exports = re.findall(r"Name: (.*)", output_of("llvm-readobj-22", "--coff-exports", dll))
    assert sorted(exports) == sorted(re.findall(r"^\w.*\b(fashion_\w+)\(", header, re.M))

    # Wine would load a file whose sections are out of order, or unaligned.
    sections = output_of("llvm-readobj-22", "--sections", dll)
    found = re.findall(r"RawDataSize: (\d+)\s+PointerToRawData: (\w+)", sections)
    spans = [(int(start, 16), int(size)) for size, start in found if int(size)]
    ends = [start + size for start, size in spans]
    assert ends == [start for start, _ in spans[1:]] + [dll.stat().st_size]
    assert not any(end % 512 for end in ends)

    tcc("compile", DEMO, "-o", tmp_path / "fashion.so", "--cpu=x86-64-v3")
    assert header.splitlines()[1:] == dll.with_suffix(".h").read_text().splitlines()[1:]


def test_threads_cpus_and_unloading(lifecycle, tmp_path):
    tcc("compile", DEMO, "-o", dll := tmp_path / "model.dll", *WINDOWS)
    assert "x86-64-v4,x86-64-v3,x86-64-v2" in tcc("inspect", dll).stdout
    for cpu in "x86-64-v2", "x86-64-v3":
        variables = (f"TCC_CPU={cpu}", "TCC_NUM_THREADS=3")
        assert output_of("env", *variables, *lifecycle, dll).split() == [cpu, "3"]


def test_separate_weights(lifecycle, tmp_path):
    (folder := tmp_path / "größe 日本").mkdir()
    tcc("compile", DEMO, "-o", folder / "model.dll", *ONE_CPU, "--separate-weights")
    *wine, program = lifecycle
    command = (*wine, shutil.copy(program, folder), "model.dll")
    output_of(*command, cwd=tmp_path)
    weights = (folder / "model.tccweights").rename(tmp_path / "other")
    assert "cannot be opened" in output_of(*command, status=1)
    assert "cannot be opened" in output_of(*command, tmp_path, status=1)
    output_of(*command, weights)
    weights.write_bytes(weights.read_bytes()[:-99] + b"x" * 99)
    assert "truncated or damaged" in output_of(*command, weights, status=1)


def test_a_large_frame_probes_the_stack(tmp_path):
    def add(*inputs):
        return torch.cat(inputs).sum()

    inputs = list(torch.randn(600, 1))
    tcc("compile", export(add, inputs, tmp_path / "a.pt2"), "-o", tmp_path / "model.lib", *ONE_CPU)
    code = output_of(
        "llvm-objdump-22", "-r", "--disassemble-symbols=model_run", tmp_path / "model.lib"
    )
    assert "model..probe" in code
    arguments = ", ".join(f"x + {i}" for i in range(600))
    (tmp_path / "a.c").write_text(f"""
        #include "model.h"
        int main(void) {{
          static float x[600] = {{1, [599] = 41}}, y;
          tcc_instance *instance;
          return model_create(0, &instance) || model_run(instance, {arguments}, &y) ? 0 : (int)y;
        }}""")
    output_of(MINGW, "a.c", "model.lib", cwd=tmp_path)
    output_of(*start_wine(), tmp_path / "a.exe", status=42)


def test_a_batch_of_any_size(tmp_path):
    network, x = torch.nn.Linear(5, 3), torch.randn(11, 5)
    path = export(network, [x[:2]], tmp_path / "model.pt2")
    tcc("compile", path, "-o", dll := tmp_path / "model.dll", *ONE_CPU, "--input-shape=Nx5")
    assert_matches(windows_loader(tmp_path)(dll)(x), reference(network, [x]))


def test_a_cmake_project_with_mingw(wine, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        include({ROOT}/cmake/TccAddModel.cmake)
        tcc_add_model(fashion SHARED SEPARATE_WEIGHTS MODEL {DEMO} CPU x86-64-v2)
        add_executable(classify {EXAMPLES}/classify.c)
        target_link_libraries(classify fashion)
        install(TARGETS classify)""")
    options = ("-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={MINGW}")
    output_of("cmake", "-B", "build", *options, f"-DTCC_EXECUTABLE={BUILD}/bin/tcc", cwd=tmp_path)
    output_of("cmake", "--build", "build", cwd=tmp_path)
    output_of("cmake", "--install", "build", "--prefix", "app", cwd=tmp_path)
    for folder in "build", "app/bin":
        assert output_of(*wine, tmp_path / folder / "classify.exe", SNEAKER) == "sneaker\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("compile -o a.so --target x86_64-windows", 2, "must end in .dll or .obj or .lib"),
        ("compile -o a.dll", 2, "a .dll needs --target x86_64-windows"),
        ("compile -o a.dll --target x86_64-windows --autotune", 2, "on this machine"),
        ("compile -o a.dll --target x86_64-windows --cpu cortex-a72", 1, "an Arm processor"),
        ("compile -o a.dll --target aarch64-windows", 1, "is not supported"),
        ("bench --target x86_64-windows", 1, "cannot run here"),
    ],
)
def test_what_does_not_go_together(arguments, status, message, tmp_path):
    assert message in tcc_error(*arguments.split(), DEMO, status=status, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
