"""Times tcc beside other runtimes in one run, after checking every output against PyTorch's."""

import argparse
import itertools
import json
import re
import shlex
import sys
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from benchmark import races, report
from benchmark.artifacts import BUILD, INT8_PEERS, PEERS, Case, PeerError
from benchmark.measure import Result, Row, measure

SETS = {
    "main": [
        *("resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "squeezenet1_1"),
        *("convnext_tiny", "vit_b_16"),
    ],
    "general": ["vgg16", "unet", "dcgan", "all-MiniLM-L6-v2"],
    "other-sizes": [
        *("resnet34@160", "densenet121@192", "regnet_y_400mf@256", "resnext50_32x4d@176"),
        "mobilenet_v3_large@288",
    ],
}
SETS["language"] = list(races.RACES)
SETS["whole"] = races.WHOLE
SETS["all"] = list(itertools.chain(*SETS.values()))


def counts(text: str) -> list[int]:
    numbers = [int(item) for item in text.split(",")]
    if min(numbers) < 1:
        raise argparse.ArgumentTypeError("counts start at 1")
    return numbers


def peer_list(text: str) -> list[str]:
    peers = list(PEERS) if text == "all" else text.split(",")
    if not set(peers) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"the runtimes are {', '.join(PEERS)}")
    return peers


def network_list(text: str) -> list[str]:
    return [network for item in text.split(",") for network in SETS.get(item, [item])]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/dev bench",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    networks = "torchvision names, timm/NAME, each with an optional @SIZE; llama/NAME; or "
    networks += ", ".join(SETS)
    add("--models", type=network_list, default="main,language", help=networks)
    peers = f"of {', '.join(PEERS)}; or all"
    add("--peers", type=peer_list, default="tcc,onnxruntime,openvino,pytorch", help=peers)
    precisions = "tcc's; int8 is also the peers', which otherwise run f32"
    add("--precision", choices=["f32", "bf16", "int8"], default="f32", help=precisions)
    weight_types = "for the language and speech models, in place of each one's own"
    add("--weight-types", type=lambda text: text.split(","), help=weight_types)
    add("--threads", type=counts, default="1,2", help="thread counts")
    add("--batch", type=counts, default="1", help="batch sizes")
    add("--seconds", type=float, default=2.0, help="timing per runtime and row")
    add("--rounds", type=int, default=10, help="the turns that those seconds are divided into")
    add("--tcc-flags", type=shlex.split, default="", help="as in --tcc-flags=--no-winograd")
    add("--baseline", type=Path, help="another tcc command, whose libraries run as a peer")
    add("--recompile", action="store_true", help="measure the peers' compile times again")
    add("--output", type=Path, default=BUILD / "bench", help="the folder for the results")
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds < 1:
        parser.error("--seconds and --rounds must be above zero")
    if arguments.precision == "int8":
        arguments.peers = [peer for peer in arguments.peers if peer in INT8_PEERS]
        if not arguments.peers:
            parser.error(f"the runtimes with int8 are {', '.join(INT8_PEERS)}")
    if arguments.baseline:
        arguments.peers.append("baseline")
    return arguments


def describe_machine() -> dict[str, str]:
    packages = {"torch", "onnxruntime", "openvino", "iree-base-compiler"}
    versions = {d.name: d.version for d in metadata.distributions() if d.name in packages}
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"cpu": names[0] if names else "unknown", **versions}


def run_case(case: Case, arguments: argparse.Namespace) -> list[Row]:
    artifacts, failures = {}, {}
    makers = PEERS | {"baseline": lambda case: case.tcc(arguments.baseline, "baseline.so")}
    for peer in arguments.peers:
        try:
            case.pt2()
            artifacts[peer] = makers[peer](case)
        except PeerError as error:
            print(f"{peer} on {case.network}: {error}", file=sys.stderr)
            failures[peer] = Result(failure=str(error))
    rows = [
        Row(case.network, case.batch, threads, case.precision, results=dict(failures))
        for threads in arguments.threads
    ]
    for row in rows:
        measure(row, artifacts, arguments.rounds, arguments.seconds)
        times = [f"{p} {r.median_ms:.2f} ms" for p, r in row.results.items() if r.median_ms]
        print(f"{row.network} x{row.batch} on {row.threads}: {', '.join(times)}", file=sys.stderr)
    return rows


def save(rows: list[Row], peers: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = {"version": 1, "machine": describe_machine(), "rows": [asdict(r) for r in rows]}
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    (folder / "results.md").write_text(report.markdown(rows, peers))
    (folder / "results.svg").write_text(report.chart(rows, peers))


def main() -> int:
    arguments = parse_arguments()
    rows: list[Row] = []
    networks = [name for name in arguments.models if not races.is_race(name)]
    for batch, network in itertools.product(arguments.batch, networks):
        case = Case(network, batch, arguments.tcc_flags, arguments.recompile, arguments.precision)
        rows += run_case(case, arguments)
        # After each network, so that an interrupted run keeps what it has measured.
        save(rows, arguments.peers, arguments.output)
    if rows:
        print(report.markdown(rows, arguments.peers))
        print(f"Saved as results.md, results.json and results.svg in {arguments.output}")
    for name in filter(races.is_race, arguments.models):
        races.run(name, arguments)
    return 1 if any(row.results.get("tcc", Result()).failure for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
