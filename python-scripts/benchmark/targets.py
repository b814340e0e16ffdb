"""Times a network under Wine and in Node, as a share of a Linux library's speed in the same run."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmark.artifacts import TCC, Case, run_measured
from benchmark.wine import MINGW, start_wine

PROGRAMS = Path(__file__).parent / "programs"
INCLUDE = Path(__file__).parents[2] / "runtime" / "include"
LEVELS = "x86-64-v2,x86-64-v3,x86-64-v4"
Command = tuple[object, ...]


def compile_into(folder: Path, model: Path, name: str, *flags: str) -> Path:
    output = Path(tempfile.mkdtemp(dir=folder), name)
    run_measured(TCC, "compile", model, "-o", output, *flags)
    return output


def link_timer(compiler: str, library: Path, *flags: str) -> Path:
    program = library.with_name("time.exe")
    source = PROGRAMS / "time_model.c"
    run_measured(compiler, "-O2", f"-I{INCLUDE}", source, library, *flags, "-o", program)
    return program


def relaxed_flags() -> list[str]:
    """Older versions of Node have relaxed SIMD behind a flag, which newer ones refuse."""
    flag = "--experimental-wasm-relaxed-simd"
    return [flag] * (flag in subprocess.check_output(["node", "--v8-options"], text=True))


def compare(label: str, other: Command, linux: Command, rounds: int) -> None:
    def seconds(command: Command) -> float:
        return float(subprocess.check_output([*map(str, command), "0.3"]))

    pairs = [(seconds(other), seconds(linux)) for _ in range(rounds)]
    own = statistics.median(own for own, _ in pairs)
    share = statistics.median(native / own for own, native in pairs)
    print(f"{label}: {1e3 * own:.1f} ms, {share:.2f} of the speed", flush=True)


def measure(network: str, folder: Path, rounds: int) -> None:
    model = Case(network, 1, [], False).pt2().path
    for label, cpus in ("every CPU", LEVELS), ("this CPU", "host"):
        linux = link_timer("cc", compile_into(folder, model, "model.so", f"--cpu={cpus}"))
        dll = compile_into(folder, model, "model.dll", f"--cpu={cpus}", "--target=x86_64-windows")
        timer = link_timer(MINGW, dll.with_suffix(".lib"), "-static", "-pthread")
        for threads in 1, 2:
            compare(
                f"{network}, a DLL for {label} against Linux on {threads}",
                (*start_wine(), timer, threads),
                (linux, threads),
                rounds,
            )
    narrow = link_timer("cc", compile_into(folder, model, "model.so", "--cpu=x86-64-v2"))
    for cpu in "simd128", "relaxed-simd":
        module = compile_into(folder, model, "model.wasm", "--target=wasm32", f"--cpu={cpu}")
        node = ("node", *relaxed_flags(), PROGRAMS / "time_model.mjs", module.with_suffix(".mjs"))
        compare(f"{network}, {cpu} against x86-64-v2", node, (narrow, 1), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="resnet18", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=15, help="default: %(default)s")
    arguments = parser.parse_args()
    for network in arguments.models.split(","):
        with tempfile.TemporaryDirectory() as folder:
            measure(network, Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
