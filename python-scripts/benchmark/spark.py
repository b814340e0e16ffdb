"""Times a Spark job that predicts with tcc.spark, and with ONNX Runtime in an Arrow UDF."""

import argparse
import functools
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.functions import arrow_udf

import tcc.spark
from benchmark.artifacts import Case
from benchmark.cluster import local_cluster
from benchmark.measure import TOLERANCES
from tcc.spark import arrow


@functools.cache
def _session(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def with_onnxruntime(frame: Any, path: Path) -> Any:
    """Also loads once in each worker, and reads Arrow's memory in place."""

    def predict(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        # A function of __main__ would be sent anew with each task, without its cache.
        from benchmark.spark import _session

        session = _session(path, TaskContext.get().cpus())
        (port,) = session.get_inputs()
        for batch in batches:
            calls = arrow.to_numpy(batch).reshape(-1, *port.shape)
            yield arrow.from_numpy(
                np.concatenate([session.run(None, {port.name: x})[0] for x in calls])
            )

    return frame.withColumn("prediction", arrow_udf(predict, "array<float>")("features"))


def random_frame(session: Any, rows: int, size: int, partitions: int) -> Any:
    def features(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        for batch in batches:
            generator = np.random.default_rng(batch[0].as_py())
            yield arrow.from_numpy(generator.standard_normal((len(batch), size), np.float32))

    frame = session.range(rows, numPartitions=partitions)
    frame = frame.withColumn("features", arrow_udf(features, "array<float>")("id")).cache()
    frame.count()
    return frame


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-spark", description=__doc__)
    parser.add_argument("--model", default="resnet18", help="an image classifier, as for bench")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--executors", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    case = Case(arguments.model, 1, [], recompile=False)
    library, onnx = case.tcc().path, case.onnx().path
    size = int(np.prod(tcc.load(library, threads=1).inputs[0].shape))

    with local_cluster(arguments.executors) as session:
        # The default, 10,000 rows, would not fit into an executor.
        session.conf.set("spark.sql.inMemoryColumnarStorage.batchSize", 16)
        frame = random_frame(session, arguments.rows, size, arguments.executors)
        jobs = {
            "tcc": lambda: tcc.spark.predict(frame, library),
            "ONNX Runtime": lambda: with_onnxruntime(frame, onnx),
        }
        times: dict[str, list[float]] = {name: [] for name in jobs}
        # The first round starts the workers and loads the models, and is not counted.
        for _ in range(1 + arguments.rounds):
            results = []
            for name, job in jobs.items():
                start = time.perf_counter()
                table = job().select("prediction").toArrow()  # type: ignore[no-untyped-call]
                times[name].append(time.perf_counter() - start)
                results.append(arrow.to_numpy(table["prediction"].combine_chunks()))
            got, wanted = results
            np.testing.assert_allclose(
                got, wanted, rtol=0, atol=TOLERANCES["f32"] * abs(wanted).max()
            )

    ours, theirs = (arguments.rows / statistics.median(each[1:]) for each in times.values())
    print(f"{arguments.model} on {arguments.executors} executors, in rows a second:")
    print(f"tcc {ours:.1f}, ONNX Runtime {theirs:.1f}: {ours / theirs:.2f} times as fast")


if __name__ == "__main__":
    main()
