"""Times the runtimes in turns, so that a noisy machine disturbs them all alike."""

import contextlib
import json
import signal
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Any

from benchmark.artifacts import TCC, Artifact, PeerError

# Of the largest output. Random weights amplify rounding, so the narrow types' limits only tell a
# result from noise; the report gives each error.
TOLERANCES = {"f32": 1e-4, "bf16": 0.2, "int8": 0.7}


@dataclass
class Result:
    """One runtime's figures. With a `failure` it has no others."""

    failure: str | None = None
    error: float | None = None
    median_ms: float | None = None
    min_ms: float | None = None
    first_result_ms: float | None = None
    peak_mb: float | None = None
    compile_s: float | None = None
    compile_mb: float | None = None
    file_mb: float | None = None


@dataclass
class Row:
    network: str
    batch: int
    threads: int
    precision: str = "f32"
    gflop: float | None = None
    peak_gflops: float | None = None
    results: dict[str, Result] = field(default_factory=dict)


class Worker:
    """A worker process. It is stopped between its turns, so that its idle threads cannot spin."""

    def __init__(self, module: str, *arguments: object) -> None:
        command = [sys.executable, "-m", module, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def reply(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise PeerError(f"the process ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def take_turn(self, request: object) -> Any:
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        return self.reply()

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def first_result(worker: Worker, artifact: Artifact) -> Result:
    seconds, error = worker.reply()
    if not error <= TOLERANCES[artifact.precision]:
        raise PeerError(f"wrong result: off by {error:.1e} of the largest output")
    result = Result(
        error=error, first_result_ms=1e3 * seconds, file_mb=artifact.path.stat().st_size / 1e6
    )
    if cost := artifact.compile_cost:
        result.compile_s, result.compile_mb = cost.seconds, cost.peak_bytes / 1e6
    return result


def add_peak(row: Row, library: Artifact) -> None:
    options = ["--json", "--runs=1", "--warmup=0", f"--threads={row.threads}"]
    report = json.loads(subprocess.check_output([TCC, "bench", library.path, *options]))
    row.gflop, row.peak_gflops = report["flops"] / 1e9, report["peak_gflops"]


def measure(row: Row, artifacts: dict[str, Artifact], rounds: int, seconds: float) -> None:
    """Fills in `row`. A runtime is timed only once its output has matched PyTorch's."""
    workers: dict[str, Worker] = {}
    with contextlib.ExitStack() as cleanup:
        for peer, artifact in artifacts.items():
            # No runtime's first result should include reading the disk.
            subprocess.run(["cat", artifact.path], stdout=subprocess.DEVNULL, check=True)
            worker = Worker("benchmark.worker", peer, artifact.path, row.threads)
            cleanup.callback(worker.close)
            try:
                row.results[peer] = first_result(worker, artifact)
                workers[peer] = worker
            except PeerError as error:
                row.results[peer] = Result(failure=str(error))

        times: dict[str, list[float]] = {peer: [] for peer in workers}
        for _ in range(rounds):
            for peer, worker in workers.items():
                turn, peak_bytes = worker.take_turn(seconds / rounds)
                times[peer] += turn
                result = row.results[peer]
                result.median_ms = 1e3 * statistics.median(times[peer])
                result.min_ms, result.peak_mb = 1e3 * min(times[peer]), peak_bytes / 1e6
    if "tcc" in workers:
        add_peak(row, artifacts["tcc"])
