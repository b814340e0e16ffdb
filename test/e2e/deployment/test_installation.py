"""The installed tree and the wheel, used from outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import torch

from guides import check_demo_classes, code_blocks, python_of
from harness import BUILD, ROOT, export

EXAMPLES = ROOT / "examples"
SNEAKER = EXAMPLES / "demo/sneaker.pgm"


def run(*command, status=0, **options):
    """Returns all that a command prints."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def build_project(source, folder, prefix, *options):
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    return run("cmake", "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_the_tree_names_neither_its_old_place_nor_the_checkout(prefix):
    texts = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    dynamic = run("readelf", "-d", prefix / "bin/tcc", *prefix.rglob("libtcc_runtime.so"))
    for text in (*(file.read_text() for file in texts), dynamic):
        assert str(prefix.with_name("first")) not in text and f"{ROOT}/" not in text
    assert len(texts) > 4 and "LLVM" not in run("ldd", *prefix.rglob("libtcc_runtime.so"))


def test_the_example_project_and_pkg_config(prefix, tmp_path):
    build_project(EXAMPLES / "cmake", tmp_path, prefix)
    assert run(tmp_path / "classify", SNEAKER) == "sneaker\n"
    run(
        prefix / "bin/tcc", "compile", EXAMPLES / "demo/fashion.pt2", "-O0", "-o", tmp_path / "a.so"
    )
    assert "f32 1x10" in run(tmp_path / "open_model", tmp_path / "a.so")

    (tmp_path / "link").symlink_to(prefix)
    (description,) = (tmp_path / "link").glob("lib*/**/tcc.pc")
    search = {**os.environ, "PKG_CONFIG_PATH": description.parent}
    flags = run("pkg-config", "--cflags", "--libs", "tcc", env=search).split()
    run("cc", EXAMPLES / "open_model.c", *flags, "-o", tmp_path / "by_hand")
    assert "f32 1x10" in run(
        tmp_path / "by_hand", tmp_path / "a.so", env={"LD_LIBRARY_PATH": description.parents[1]}
    )


def test_the_guides_project(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(code_blocks("embedding.md", "cmake")[0])
    for file in ("classify.c", "demo/fashion.pt2"):
        shutil.copy(EXAMPLES / file, tmp_path)
    build_project(tmp_path, tmp_path / "build", prefix)
    assert run(tmp_path / "build/classify", SNEAKER) == "sneaker\n"


@pytest.mark.parametrize(("generator", "kind"), [("Ninja", "SHARED"), ("Unix Makefiles", "STATIC")])
def test_a_model_is_compiled_again_when_it_changes(prefix, tmp_path, generator, kind):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(app CXX)
        find_package(tcc REQUIRED COMPONENTS compiler)
        tcc_add_model(my-net {kind} MODEL "a net.pt2" WEIGHTS w.npz
                      CPU x86-64-v2 x86-64-v3 ${{MORE}})
        add_executable(app app.cpp)
        target_link_libraries(app my-net)""")
    (tmp_path / "app.cpp").write_text("""
        #include "my_net.h"
        #include <cstdio>
        int main() {
          tcc_instance *net;
          float x = 10, y;
          return my_net_create(nullptr, &net) || my_net_run(net, &x, &y) || !std::printf("%g", y);
        }""")

    def save_model(*layers):
        network = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False), *layers)
        export(network, [torch.ones(1)], tmp_path / "a net.pt2")

    def save_weight(value):
        np.savez(tmp_path / "w.npz", **{"0.weight": np.full((1, 1), value, "f")})

    def result(*options):
        log = build_project(tmp_path, tmp_path / "build", prefix, "-G", generator, *options)
        return run(tmp_path / "build/app"), "Compiling the model" in log

    save_model()
    save_weight(2)
    assert result() == ("20", True)
    assert result() == ("20", False)
    save_weight(-3)
    assert result() == ("-30", True)
    save_model(torch.nn.ReLU())
    assert result() == ("0", True)
    assert result("-DMORE=OPTIONS;--output-layer=0") == ("-30", True)
    run("cmake", "-B", "build", "-DMORE=OUTPUT_LAYER;1;0", cwd=tmp_path)
    assert (
        "--output-layer=1;--output-layer=0" in (tmp_path / "build/my-net.tcc/options").read_text()
    )
    misspelt = run("cmake", "-B", "build", "-DMORE=TRAIN;SHAPE", cwd=tmp_path, status=1)
    assert "unknown arguments: SHAPE" in misspelt


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_an_installed_program_finds_its_shared_model(prefix, tmp_path, generator):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        find_package(tcc REQUIRED)
        set(model MODEL {EXAMPLES}/demo/fashion.pt2)
        tcc_add_model(fashion SHARED SEPARATE_WEIGHTS ${{model}})
        add_executable(classify {EXAMPLES}/classify.c)
        target_link_libraries(classify fashion)
        install(TARGETS classify)
        tcc_add_model(page TARGET wasm32 ${{model}})
        tcc_add_model(plugin SHARED TARGET x86_64-windows CPU x86-64-v2 ${{model}})
        install(FILES $<TARGET_PROPERTY:page,TCC_FILES> $<TARGET_PROPERTY:plugin,TCC_FILES>
                DESTINATION share)""")
    build_project(tmp_path, build := tmp_path / "the build", prefix, "-G", generator)
    assert run(build / "classify", SNEAKER) == "sneaker\n"
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    shutil.rmtree(build)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert run(moved / "bin/classify", SNEAKER) == "sneaker\n"
    assert sorted(path.name for path in (moved / "share").iterdir()) == [
        *("page.d.mts", "page.mjs", "page.wasm", "plugin.dll", "plugin.h", "plugin.lib")
    ]


def test_the_runtime_needs_no_llvm_and_the_compiler_names_its_packages(tmp_path):
    hide = "-DCMAKE_IGNORE_PATH=/usr/lib/llvm-22/include;/usr/lib/llvm-22/lib/cmake/mlir"
    configure = ("cmake", "-S", ROOT, "-B", tmp_path, "-GNinja", "-DTCC_BUILD_TESTS=OFF", hide)
    assert "apt-get install liblld-22-dev libmlir-22-dev llvm-22-dev\n" in run(*configure, status=1)
    run(*configure, "-DTCC_BUILD_COMPILER=OFF")
    commands = run("ninja", "-C", tmp_path, "-t", "commands")
    assert "libtcc_runtime.so" in commands and not re.search("llvm-22|MLIR|LLVM", commands)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new virtual environment with the wheel and NumPy."""
    folder = tmp_path_factory.mktemp("wheel")
    run(ROOT / "tools/dev", "wheel", folder)
    (wheel,) = folder.glob("tcc_compiler-*-cp311-abi3-manylinux_2_*_x86_64.whl")
    assert wheel.stat().st_size < 100e6, "PyPI refuses a larger file"
    tag = wheel.stem.rpartition("-")[2]
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "{tag}"' in report
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps", wheel
    )
    (packages,) = folder.glob("venv/lib/*/site-packages")
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    yield python, packages
    shutil.rmtree(folder)


def test_the_wheel_uses_only_its_own_libraries_and_a_base_systems(environment, tmp_path):
    python, packages = environment
    log = tmp_path / "loader"
    variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": log}
    check_demo_classes(
        run(python, shutil.copytree(EXAMPLES, tmp_path / "e") / "classify.py", env=variables)
    )
    run(python, "-c", "import tcc; tcc.save([1], 'a.pt', 'deflate')", env=variables, cwd=tmp_path)
    text = "".join(file.read_text() for file in tmp_path.glob("loader.*"))
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (\S+)", text)}
    ours = {path.name.split("-tcc")[0] for path in loaded if path.is_relative_to(packages / "tcc")}
    assert {"libLLVM", "libzip", "libjpeg"} <= ours
    assert not [path for path in loaded if re.match(r"lib(LLVM|MLIR|zip|jpeg)\.", path.name)]

    for binary in [packages / "tcc/bin/tcc", *(packages / "tcc/lib").glob("*.so*")]:
        outside = re.findall(
            rf"(\w\S*)\.so\S* => (?!{re.escape(str(packages))})", run("ldd", binary)
        )
        assert set(outside) <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}
    assert (packages / "tcc/py.typed").exists() and (packages / "tcc/licenses/libllvm22").exists()


def test_the_wheels_command_and_cmake_package(environment, tmp_path):
    python, packages = environment
    version = run(python, "-c", "import tcc; print(tcc.__version__, end='')", env={})
    assert run(python.with_name("tcc"), "--version", env={}).startswith(f"tcc {version} ")
    assert "MODEL is missing" in run(python.with_name("tcc"), "compile", status=2, env={})
    assert (packages / f"tcc_compiler-{version}.dist-info").exists()
    assert "tcc-compiler[spark]" in run(python, "-c", "import tcc.spark", status=1, env={})
    build_project(EXAMPLES / "cmake", tmp_path, packages / "tcc")
    assert run(tmp_path / "classify", SNEAKER) == "sneaker\n"


def test_the_python_guide_on_the_wheel(environment, tmp_path):
    python, _ = environment
    variables = {"PYTHONPATH": sysconfig.get_path("purelib"), "TCC_CACHE_DIR": tmp_path / "cache"}
    run(python, "-c", python_of("python.md"), env=variables, cwd=tmp_path)
    assert len(list(tmp_path.glob("cache/*.so"))) == 1
