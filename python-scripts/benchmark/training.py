"""Times a training step of tcc and of PyTorch in both memory formats, and takes their peak memory.

A step zeroes the gradients, and runs forward, the cross-entropy, backward and SGD with momentum. A
runtime is timed only if its gradients match PyTorch's.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from benchmark.artifacts import BUILD, CACHE, TCC, PeerError
from benchmark.measure import Worker

PEERS = ("tcc", "contiguous", "channels_last")
# Of the gradient's norm. A ReLU or a maximum that rounding tips over changes many gradients.
TOLERANCE = 0.02


@dataclass
class Figures:
    error: float
    step_ms: float = 0
    peak_mb: float = 0
    # The peak less what the process held once it had imported its runtime.
    growth_mb: float = 0


@dataclass
class Row:
    network: str
    batch: int
    threads: int
    results: dict[str, Figures] = field(default_factory=dict)

    def cells(self) -> list[str]:
        ours, *theirs = (self.results[peer] for peer in PEERS)
        best = min(theirs, key=lambda figures: figures.step_ms)
        return [
            *(self.network, str(self.batch), str(self.threads)),
            *(f"{figures.step_ms:.1f}" for figures in (ours, *theirs)),
            f"{best.step_ms / ours.step_ms:.2f}",
            *(f"{figures.peak_mb:.0f} ({figures.growth_mb:.0f})" for figures in (ours, best)),
        ]


def worker_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "benchmark.training_worker", *map(str, arguments)]


class TrainingWorker(Worker):
    def __init__(self, peer: str, folder: Path, threads: int) -> None:
        self.process = subprocess.Popen(
            worker_command(peer, folder, threads),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )


def prepare(folder: Path, network: str, batch: int, flags: list[str] | None) -> None:
    """Exports unless that is done, and compiles with `flags` unless they are None."""
    if not (folder / "model.pt2").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(worker_command("export", folder, network, batch), check=True)
    if flags is not None:
        output = ["-o", str(folder / "model.so")]
        subprocess.run(
            [TCC, "compile", folder / "model.pt2", "--train", *output, *flags], check=True
        )


def measure(row: Row, folder: Path, peers: list[str], rounds: int, seconds: float) -> None:
    with contextlib.ExitStack() as cleanup:
        workers = {}
        for peer in peers:
            workers[peer] = TrainingWorker(peer, folder, row.threads)
            cleanup.callback(workers[peer].close)
            error = workers[peer].reply()
            if not error <= TOLERANCE:
                raise PeerError(f"{peer}: the gradients are off by {error:.1e} of their norm")
            row.results[peer] = Figures(error)

        times: dict[str, list[float]] = {peer: [] for peer in peers}
        for _ in range(rounds):
            for peer, worker in workers.items():
                turn, peak_bytes, idle_bytes = worker.take_turn(seconds / rounds)
                times[peer] += turn
                figures = row.results[peer]
                figures.step_ms = 1e3 * statistics.median(times[peer])
                figures.peak_mb, figures.growth_mb = (
                    peak_bytes / 1e6,
                    (peak_bytes - idle_bytes) / 1e6,
                )


def table(rows: list[Row]) -> str:
    header = ["Network", "Batch", "Threads", "tcc, ms", "PyTorch, ms", "Channels last, ms"]
    header += ["Speed-up", "tcc, MB (growth)", "PyTorch, MB (growth)"]
    lines = [header, ["---"] * len(header), *(row.cells() for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    models = "resnet18:8,mobilenet_v2:8,all-MiniLM-L6-v2:8,words:32,mnist:64"
    add("--models", default=models, help="NAME:BATCH,... (default: %(default)s)")
    add("--threads", default="1,2", help="default: %(default)s")
    add("--seconds", type=float, default=3, help="for each runtime in each row (default: 3)")
    add("--rounds", type=int, default=3, help="turns into which those are split (default: 3)")
    add("--tcc-flags", default="", help="more options for tcc compile")
    add("--only-compile", action="store_true", help="export and compile, but time nothing")
    add("--no-compile", action="store_true", help="time the libraries of the last run")
    add("--only-tcc", action="store_true", help="leave PyTorch out")
    add("--output", type=Path, default=BUILD / "bench", help="default: %(default)s")
    arguments = parser.parse_args()

    rows = []
    for model in arguments.models.split(","):
        network, _, batch = model.rpartition(":")
        name = f"train-{network.replace('/', '-')}-batch{batch}"
        folder = CACHE / f"torch-{metadata.version('torch')}" / name
        flags = None if arguments.no_compile else arguments.tcc_flags.split()
        prepare(folder, network, int(batch), flags)
        for threads in [] if arguments.only_compile else arguments.threads.split(","):
            rows.append(Row(network, int(batch), int(threads)))
            peers = ["tcc"] if arguments.only_tcc else list(PEERS)
            measure(rows[-1], folder, peers, arguments.rounds, arguments.seconds)
            print(json.dumps(asdict(rows[-1])), file=sys.stderr)
    if rows and not arguments.only_tcc:
        arguments.output.mkdir(parents=True, exist_ok=True)
        (arguments.output / "training.json").write_text(json.dumps([asdict(row) for row in rows]))
        (arguments.output / "training.md").write_text(table(rows))
        print(table(rows), end="")


if __name__ == "__main__":
    main()
