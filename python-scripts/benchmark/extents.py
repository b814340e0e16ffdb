"""Times one library with run-time extents at several sizes, beside a static library of each size
and other runtimes, after checking every output against PyTorch's.
"""

import argparse
import ctypes
import json
import shlex
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

import tcc
from benchmark.__main__ import counts, describe_machine
from benchmark.artifacts import BUILD, TCC, Artifact, Case, PeerError, run_measured
from benchmark.measure import Result, Row, measure
from benchmark.report import cell, table
from tcc.ports import format_shape

# The typical size, and those to time: tokens, samples at 16 kHz, or an image's side.
SIZES = {
    "all-MiniLM-L6-v2": (32, [8, 16, 32, 64, 128]),
    "wav2vec2-base": (64000, [16000, 32000, 64000, 128000, 160000]),
}
IMAGE_SIZES = (224, [112, 160, 224, 320, 448])
NETWORKS = "all-MiniLM-L6-v2,wav2vec2-base,resnet18,mobilenet_v2,unet"
OTHERS = ["onnxruntime", "openvino"]


@dataclass
class SizeRow(Row):
    size: int = 0
    workspace_mb: dict[str, float] = field(default_factory=dict)


class OpenCase(Case):
    """A network that was exported with open extents. Each size has a folder within its own."""

    @property
    def folder(self) -> Path:
        return super().folder.with_name(f"{super().folder.name}-open")

    def pt2(self) -> Artifact:
        return Artifact(self._prepared("open", "model.pt2"))

    def inputs(self, size: int) -> Path:
        name = f"{self.network.partition('@')[0]}@{size}"
        command = sys.executable, "-m", "benchmark.prepare", "sample", name, self.batch
        (self.folder / str(size)).mkdir(exist_ok=True)
        return self._cached(f"{size}/inputs.npz", lambda path: run_measured(*command, path)[0]).path

    def static(self, size: int) -> Artifact:
        inputs = self.inputs(size)
        shapes = [f"--input-shape={format_shape(x.shape)}" for x in np.load(inputs).values()]
        path, flags = inputs.with_name("static.so"), ["--name=model", *shapes, *self.tcc_flags]
        return Artifact(path, run_measured(TCC, "compile", self.pt2().path, "-o", path, *flags)[0])

    def beside_inputs(self, artifact: Artifact, size: int) -> Artifact:
        """A worker looks for its inputs beside the model."""
        link = self.inputs(size).with_name(artifact.path.name)
        link.unlink(missing_ok=True)
        link.symlink_to(artifact.path)
        return Artifact(link, artifact.compile_cost)


def workspace_bytes(path: Path, threads: int, size: int) -> int:
    """Every open extent of these networks is the size."""
    with tcc.load(path) as model:
        extents = [ctypes.c_int64(size)] * len(model.extents)
    library = ctypes.CDLL(str(path))
    function = library.model_workspace_bytes_for if extents else library.model_workspace_bytes
    function.restype = ctypes.c_size_t
    return function(threads, *extents)


def run_case(case: OpenCase, sizes: list[int], arguments: argparse.Namespace) -> list[SizeRow]:
    shared, failures, rows = {}, {}, []
    case.pt2()
    for peer in ["dynamic", *arguments.peers]:
        try:
            shared[peer] = case.tcc() if peer == "dynamic" else case.onnx()
        except PeerError as error:
            failures[peer] = Result(failure=str(error))
    for size in sizes:
        artifacts = {peer: case.beside_inputs(one, size) for peer, one in shared.items()}
        results = dict(failures)
        try:
            artifacts["static"] = case.static(size)
        except PeerError as error:
            results["static"] = Result(failure=str(error))
        for threads in arguments.threads:
            row = SizeRow(case.network, case.batch, threads, results=dict(results), size=size)
            measure(row, artifacts, arguments.rounds, arguments.seconds)
            for peer in ("dynamic", "static"):
                if not row.results[peer].failure:
                    needed = workspace_bytes(artifacts[peer].path, threads, size)
                    row.workspace_mb[peer] = needed / 1e6
            times = [f"{p} {r.median_ms:.2f} ms" for p, r in row.results.items() if r.median_ms]
            print(f"{row.network} at {size} on {threads}: {', '.join(times)}", file=sys.stderr)
            rows.append(row)
        # With all sizes, they would hold the weights many times over.
        case.inputs(size).with_name("static.so").unlink(missing_ok=True)
    return rows


def _ratio(a: float | None, b: float | None) -> str:
    return cell(a / b if a and b else None)


def markdown(rows: list[SizeRow], peers: list[str]) -> str:
    speeds, costs = [], []
    failures: dict[str, None] = {}
    for row in rows:
        start = [row.network, str(row.size), str(row.threads)]
        dynamic, static = row.results["dynamic"], row.results["static"]
        others = [row.results[peer].median_ms for peer in peers]
        fastest = min(filter(None, others), default=None)
        speeds.append(
            [
                *start,
                *map(cell, (dynamic.median_ms, static.median_ms, *others)),
                *(_ratio(time, dynamic.median_ms) for time in (static.median_ms, fastest)),
            ]
        )
        workspaces = [row.workspace_mb.get(peer) for peer in ("dynamic", "static")]
        costs.append(
            [
                *start,
                *map(cell, (dynamic.compile_s, static.compile_s)),
                _ratio(dynamic.compile_s, static.compile_s),
                *map(cell, workspaces),
                _ratio(*workspaces),
                _ratio(dynamic.file_mb, static.file_mb),
            ]
        )
        for peer, result in row.results.items():
            if result.failure:
                failures[f"- {peer}, {row.network} at {row.size}: {result.failure}\n"] = None
    start = ["network", "size", "threads"]
    speed_columns = ["dynamic", "static", *peers, "speed of static", "over fastest peer"]
    cost_columns = ["compile s", "static", "ratio", "workspace MB", "static", "ratio", "file ratio"]
    return (
        f"Median milliseconds for a call:\n\n{table([*start, *speed_columns], speeds)}\n"
        f"The dynamic library beside the static one:\n\n{table([*start, *cost_columns], costs)}"
        + ("\nFailures:\n\n" + "".join(failures) if failures else "")
    )


def peer_list(text: str) -> list[str]:
    peers = [] if text == "none" else text.split(",")
    if not set(peers) <= set(OTHERS):
        raise argparse.ArgumentTypeError(f"the other runtimes are {', '.join(OTHERS)}")
    return peers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/dev bench-extents",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--models", default=NETWORKS, help="as for bench; @SIZE is the typical size")
    add("--sizes", type=counts, help="tokens, samples or sides, in place of each network's own")
    add("--peers", type=peer_list, default=",".join(OTHERS), help="other runtimes, or none")
    add("--threads", type=counts, default="1,2", help="thread counts")
    add("--seconds", type=float, default=2.0, help="timing per runtime and row")
    add("--rounds", type=int, default=10, help="the turns that those seconds are divided into")
    add("--tcc-flags", type=shlex.split, default="", help="as in --tcc-flags=--no-winograd")
    add("--output", type=Path, default=BUILD / "bench", help="the folder for the results")
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds < 1:
        parser.error("--seconds and --rounds must be above zero")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    rows: list[SizeRow] = []
    for network in arguments.models.split(","):
        name, _, chosen = network.partition("@")
        typical, sizes = SIZES.get(name, IMAGE_SIZES)
        case = OpenCase(f"{name}@{chosen or typical}", 1, arguments.tcc_flags, recompile=False)
        rows += run_case(case, arguments.sizes or sizes, arguments)
        # After each network, so that an interrupted run keeps what it has measured.
        document = {"version": 1, "machine": describe_machine(), "rows": [*map(asdict, rows)]}
        (arguments.output / "extents.json").write_text(json.dumps(document, indent=1) + "\n")
        (arguments.output / "extents.md").write_text(markdown(rows, arguments.peers))
    print(markdown(rows, arguments.peers))
    print(f"Saved as extents.md and extents.json in {arguments.output}")
    return 1 if any(row.results["dynamic"].failure for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
