"""Compares tcc's libraries for one network with each other, in turns within one process.

threads:  the simulated speed-up on 2, 8 and 16 threads, and the real one on 2
autotune: the default schedules against tuned ones
levels:   each level of a library for all of x86-64 against a library of its own
int8:     against f32, with AVX2 and no VNNI
"""

import argparse
import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tcc
from benchmark.artifacts import TCC, Case, run_measured
from benchmark.races.turns import seconds_of

LEVELS = ["x86-64-v2", "x86-64-v3", "x86-64-v4"]
DECODER, PROMPT = "HuggingFaceTB/SmolLM2-135M-Instruct", 256
NETWORKS = {
    "threads": ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "vit_b_16", DECODER],
    "autotune": ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0"],
    "levels": ["resnet18", "resnet50", "mobilenet_v2"],
    "int8": ["resnet50"],
}


def compile_in(folder: Path, network: str, *flags: object) -> Path:
    """The loader would take a second library at one path for the first."""
    library = folder / f"model{len(list(folder.glob('*.so')))}.so"
    if network == DECODER:
        from tcc import transformers

        transformers.compile(network, library, weight_type="int8")
    else:
        run_measured(TCC, "compile", Case(network, 1, [], False).pt2().path, "-o", library, *flags)
    return library


def time_ratio(first: tcc.Model, second: tcc.Model, seconds: float) -> float:
    """The median of the first's time over the second's."""
    inputs = [np.ones(port.shape, port.dtype.numpy) for port in first.inputs]
    ratios: list[float] = []
    while seconds > 0 or len(ratios) < 5:
        # The first call of each turn refills the caches.
        times = [min(seconds_of(model, *inputs) for _ in range(3)) for model in (first, second)]
        ratios.append(times[0] / times[1])
        seconds -= 3 * sum(times)
    return statistics.median(ratios)


def threads(folder: Path, network: str, seconds: float) -> Iterator[tuple[str, float]]:
    library = compile_in(folder, network)
    flags = []
    if network == DECODER:
        flags = [f"--extent={tcc.load(library).extents[0].name}={PROMPT}"]
    else:
        yield "real on 2", time_ratio(tcc.load(library, 1), tcc.load(library, 2), seconds)
    for count in 2, 8, 16:
        command = (TCC, "bench", library, "--json", "--runs=6", f"--simulate-threads={count}")
        yield (
            f"simulated on {count}",
            json.loads(run_measured(*command, *flags)[1])["simulated_speedup"],
        )


def autotune(folder: Path, network: str, seconds: float) -> Iterator[tuple[str, float]]:
    default = compile_in(folder, network)
    yield "seconds to tune", seconds_of(compile_in, folder, network, "--autotune")
    tuned = folder / "model1.so"
    for count in 1, 2:
        yield (
            f"default over tuned on {count}",
            time_ratio(tcc.load(default, count), tcc.load(tuned, count), seconds),
        )


def levels(folder: Path, network: str, seconds: float) -> Iterator[tuple[str, float]]:
    has_avx512 = "avx512vl" in Path("/proc/cpuinfo").read_text()
    for level in LEVELS if has_avx512 else LEVELS[:2]:
        os.environ["TCC_CPU"] = level
        every, own = (
            tcc.load(compile_in(folder, network, "--cpu", cpus), 1)
            for cpus in (",".join(LEVELS), level)
        )
        yield f"{level} over its own", time_ratio(every, own, seconds)


def int8(folder: Path, network: str, seconds: float) -> Iterator[tuple[str, float]]:
    flags = "--precision=int8", "--calibration", Case(network, 1, [], False).calibration()
    wide, narrow = (compile_in(folder, network, "--cpu", LEVELS[1], *more) for more in ((), flags))
    for count in 1, 2:
        yield (
            f"f32 over int8 on {count}",
            time_ratio(tcc.load(wide, count), tcc.load(narrow, count), seconds),
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--subjects", default=",".join(NETWORKS), help="default: %(default)s")
    parser.add_argument("--models", help="in place of each subject's own")
    parser.add_argument("--seconds", type=float, default=3, help="for each ratio (default: 3)")
    arguments = parser.parse_args()
    for subject in threads, autotune, levels, int8:
        if subject.__name__ not in arguments.subjects.split(","):
            continue
        for network in (
            arguments.models.split(",") if arguments.models else NETWORKS[subject.__name__]
        ):
            with tempfile.TemporaryDirectory() as folder:
                figures = subject(Path(folder), network, arguments.seconds)
                print(
                    f"{network}: " + ", ".join(f"{name} {x:.2f}" for name, x in figures), flush=True
                )


if __name__ == "__main__":
    main()
