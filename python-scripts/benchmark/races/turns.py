"""Runs each runtime in a process of its own, and lets them take turns."""

import contextlib
import json
import os
import pkgutil
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmark.artifacts import CACHE
from benchmark.measure import Worker

# Does its work once, and returns the seconds that count.
Job = Callable[[], float]
# A function that returns jobs by their names, and its arguments.
Runner = tuple[Any, ...]


def folder_for(name: str) -> Path:
    (folder := CACHE / "published" / name.replace("/", "-")).mkdir(parents=True, exist_ok=True)
    return folder


def seconds_of(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def take_turns(runners: Mapping[str, Runner], rounds: int) -> dict[str, dict[str, float]]:
    """The median seconds of each job of each runner."""
    with contextlib.ExitStack() as cleanup:
        workers, times = {}, {}
        for name, (function, *arguments) in runners.items():
            place = f"{function.__module__}:{function.__name__}"
            workers[name] = Worker(__name__, place, json.dumps(arguments, default=str))
            cleanup.callback(workers[name].close)
            times[name] = {job: list[float]() for job in workers[name].reply()}
        jobs = dict.fromkeys(job for own in times.values() for job in own)
        for _ in range(rounds):
            for job in jobs:
                for name in (name for name in workers if job in times[name]):
                    times[name][job].append(workers[name].take_turn(job))
    return {
        name: {job: statistics.median(t) for job, t in own.items()} for name, own in times.items()
    }


def _serve() -> None:
    # What a runtime prints must not get among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    jobs = pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))
    for job in jobs.values():
        job()
    print(json.dumps(list(jobs)), file=replies, flush=True)
    for line in sys.stdin:
        print(jobs[line.strip()](), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
