"""tcc.spark on two executor processes. Starting them is slow, so all tests share one session."""

import os
import runpy
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from pyspark import TaskContext
from pyspark.ml.linalg import Vectors
from pyspark.sql import Row, functions
from torch import nn

import tcc.spark
from benchmark.cluster import local_cluster
from guides import check_demo_classes, python_of
from harness import ROOT
from make_demo import read_split
from open_models import Tagger, texts
from tcc.spark import arrow

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

DEMO = ROOT / "examples/demo"
FASHION = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture(scope="module")
def spark():
    with local_cluster(2, "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none") as session:
        yield session


@pytest.fixture(scope="module")
def model():
    """With a batch that divides no partition, and weights that must be shipped too."""
    with pytest.warns(UserWarning):
        return tcc.compile(DEMO / "fashion.pt2", input_shape="7x1x28x28", separate_weights=True)


@pytest.fixture(scope="module")
def fashion(spark, tmp_path_factory):
    """The test images and labels, also as a frame with empty and uneven partitions."""
    images, labels = (part.numpy() for part in read_split(FASHION, "t10k"))
    images = images / np.float32(255)
    path = tmp_path_factory.mktemp("fashion") / "images.npz"
    np.savez(path, images=images, labels=labels)

    def read(batches):
        saved, bounds = np.load(path), [0, 0, 3, 7003, 7003, 10000]
        (part,) = next(batches)["id"].to_pylist()
        ids = np.arange(*bounds[part : part + 2])
        features = arrow.from_numpy(saved["images"][ids].reshape(-1, 784))
        yield pa.record_batch([ids, features, saved["labels"][ids]], ["id", "features", "label"])

    schema = "id long, features array<float>, label long"
    frame = spark.range(5, numPartitions=5).mapInArrow(read, schema).cache()
    sizes = frame.groupBy(functions.spark_partition_id()).count().collect()
    assert sorted(map(tuple, sizes)) == [(1, 3), (2, 7000), (4, 2997)]
    return images, labels, frame


def column(frame, name="prediction"):
    return frame.select(name).toArrow()[name].to_pylist()


def assert_same_metrics(actual, expected):
    for name, value in vars(expected).items():
        assert getattr(actual, name) == pytest.approx(value, rel=1e-12)


def test_fashion_mnist_gives_the_local_results(fashion, model):
    images, labels, frame = fashion
    scores = tcc.spark.predict(frame, model.path, input_col="features", output_col="scores")
    assert scores.dtypes == [*frame.dtypes, ("scores", "array<float>")]
    assert column(scores, "scores") == model.predict(images).tolist()
    assert column(tcc.spark.predict_classes(frame, model)) == model.predict_classes(images).tolist()
    metrics = tcc.spark.evaluate(frame, model)
    assert_same_metrics(metrics, model.evaluate(images, labels))
    assert metrics.samples == 10_000 and metrics.top1 > 0.9


def test_the_library_is_shipped_once_and_loaded_once_in_each_worker(spark, model):
    def loads(rows):
        list(rows)
        yield os.getpid(), tcc.spark.shipping._load.cache_info().misses

    samples = spark.sparkContext.parallelize(np.zeros((6, 784)), 6)
    first = tcc.spark.predict(samples, model).mapPartitions(loads).collect()
    files = spark.sparkContext.listFiles
    second = tcc.spark.predict(samples, model.path).mapPartitions(loads).collect()
    assert spark.sparkContext.listFiles == files
    assert len(set(first + second)) == len(dict(first + second)) < 12


def test_rows_of_unequal_length(spark):
    network, shapes = Tagger(), {"ids": "NxT:i64", "mask": "NxT"}
    model = tcc.compile(network, input_shape=shapes, extents={"N": (2, 3), "T": (1, 30)})
    samples = [texts(1, length) for length in (3, 9, 3, 1, 9, 30, 3, 3, 3)]
    with torch.no_grad():
        scores, tokens = ([network(*sample)[i][0] for sample in samples] for i in range(2))
    rows = [
        (ids[0].tolist(), mask[0].tolist(), int(row.argmax()))
        for (ids, mask), row in zip(samples, scores, strict=True)
    ]
    bad = [([1] * 31, [1.0] * 31, 0), ([1, 2], [1.0], 0), (None, [1.0], 0)]
    schema = "ids array<long>, mask array<float>, label long"
    frame = spark.createDataFrame([*rows, *bad], schema).coalesce(1)

    result = tcc.spark.predict(frame, model, output_col={"text": 0, "tokens": 1}, errors="null")
    for name, expected in [("text", scores), ("tokens", tokens)]:
        values = column(result, name)
        assert values[-3:] == [None] * 3
        torch.testing.assert_close([*map(torch.tensor, values[:-3])], expected)
    metrics = tcc.spark.evaluate(frame, model, errors="null")
    assert (metrics.samples, metrics.skipped, metrics.top1) == (9, 3, 1)
    rdd = spark.sparkContext.parallelize([row[:2] for row in rows], 2)
    arrays = tcc.spark.predict(rdd, model, output_col={"tokens": 1}).collect()
    torch.testing.assert_close([*map(torch.tensor, arrays)], tokens)


def test_rdds_of_arrays_and_images(spark, model):
    images = [path.read_bytes() for path in sorted((DEMO / "images").iterdir())]
    arrays = [tcc.Preprocessing().apply(image, (28, 28)) for image in images]
    labels, local = model.predict_classes(images).tolist(), model.predict(images)
    samples = [*images[:4], *arrays[4:8], arrays[8].tolist(), Vectors.dense(arrays[9].ravel())]
    rdd = spark.sparkContext.parallelize([*samples, None, [1, 2]], 2)
    *scores, null, short = tcc.spark.predict(rdd, model, errors="null").collect()
    assert (np.stack(scores) == local).all() and null is None and short is None
    pairs = rdd.zipWithIndex().mapValues(lambda i: labels[i % 10])
    metrics = tcc.spark.evaluate(pairs, model, errors="null")
    assert (metrics.samples, metrics.skipped, metrics.top1) == (10, 2, 1)
    rows = spark.sparkContext.parallelize([Row(id=0, y=labels[3], file=images[3])], 1)
    assert tcc.spark.evaluate(rows, model, "file", "y").class_accuracy == {labels[3]: 1}


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 3)

    def forward(self, ids, mask):
        states = self.table(ids) * mask[..., None]
        return states.sum(1), states, mask.sum(1)


def test_token_ids_several_inputs_and_several_outputs(spark):
    encoder, example = Encoder(), torch.ones(2, 4, dtype=torch.int64)
    model = tcc.compile(encoder, (example, example), dynamic_batch=True)
    tokens = [[1, 2, 3, 4], [5], [], [1, 2, 3, 4, 5], [20], [7, 8]]
    frame = spark.createDataFrame(
        [(t, [1] * len(t)) for t in tokens], "t array<int>, mask array<int>"
    )
    outputs = {"sum": 0, "states": 1, "length": "output2"}
    result = tcc.spark.predict(
        frame, model, ["t", "mask"], outputs, pad={"t": 9, "mask": 0}, errors="null"
    )
    rows = result.collect()
    assert [row.length for row in rows] == [4, 1, 0, None, None, 2]
    expected = encoder(torch.tensor([[7, 8, 9, 9]]), torch.tensor([[1, 1, 0, 0]]))
    torch.testing.assert_close(torch.tensor([rows[-1].sum]), expected[0].detach())
    torch.testing.assert_close(torch.tensor([rows[-1].states]), expected[1].detach())


def test_bad_rows_and_columns(spark, model):
    good, image = [[0.5] * 28] * 28, (DEMO / "images/bag.png").read_bytes()
    nested = [good, None, good[1:], [*good[1:], [0.5]], [*good[1:], [None] * 28], good]
    images = [image, image[:60], None, b"", image, image]
    vectors = [
        Vectors.sparse(784, {5: 1.0}),
        None,
        Vectors.dense(1.0),
        *[Vectors.dense([0.5] * 784)] * 3,
    ]
    rows = list(zip(nested, images, vectors, [1, 1, 1, 1, 1, 10], strict=True))
    frame = spark.createDataFrame(rows, ["pixels", "file", "vector", "label"]).coalesce(1).cache()

    results = frame
    for name in ("pixels", "file", "vector"):
        results = tcc.spark.predict_classes(results, model, name, name, errors="null")
    plain, bag, dot = (model.predict_classes(x).item() for x in ([good], image, np.eye(784)[5]))
    assert [list(cells) for cells in zip(*results.drop("label").collect(), strict=True)] == [
        [plain, None, None, None, None, plain],
        [bag, None, None, None, bag, bag],
        [dot, None, None, plain, plain, plain],
    ]
    metrics = tcc.spark.evaluate(frame, model, "pixels", errors="null")
    assert (metrics.samples, metrics.skipped) == (1, 5)

    with pytest.raises(Exception, match="column 'pixels': its shape is 27x28, but must be 1x28x28"):
        tcc.spark.predict(frame.dropna(subset="pixels"), model, "pixels").collect()
    with pytest.raises(
        tcc.InputError, match="column 'label': it holds i64, but the model takes f32"
    ):
        tcc.spark.predict(frame, model, "label")
    with pytest.raises(tcc.InputError, match="column 'text': it is string"):
        tcc.spark.predict(frame.withColumn("text", functions.lit("a")), model, "text")


@pytest.mark.parametrize("shuffle", [False, True])
def test_fit_matches_local_training(fashion, shuffle):
    images, labels, frame = fashion
    network = nn.Sequential(nn.Conv2d(1, 4, 5, 3), nn.Tanh(), nn.Flatten(), nn.Linear(256, 10))
    module = tcc.Module(tcc.compile(network, input_shape="Nx1x28x28", train=True, batch_size=32))
    module.freeze("0.bias")
    local, start = module.clone(), module.flat_parameters().copy()
    # Two partitions, of 3 and 198 rows. The last batch has one sample, which leaves a replica idle.
    options = {"epochs": 2, "batch_size": 100, "shuffle": shuffle, "seed": 5}
    few = frame.where("id < 201").coalesce(2)
    order = column(few, "id")
    losses = tcc.spark.fit(few, module, tcc.SGD(module, lr=0.1, momentum=0.9), **options)
    expected = tcc.fit(
        images[order], labels[order], local, tcc.SGD(local, lr=0.1, momentum=0.9), **options
    )
    assert (
        losses == pytest.approx(expected, 1e-5)
        and abs(start - local.flat_parameters()).max() > 0.05
    )
    np.testing.assert_allclose(module.flat_parameters(), local.flat_parameters(), atol=1e-5)


def test_fit_averages_running_statistics_and_a_module_predicts_as_it_was(spark):
    module = tcc.Module(tcc.compile(nn.BatchNorm1d(2), input_shape="Nx2", train=True, batch_size=8))
    x = np.random.default_rng(0).normal(3, size=(7, 2))
    frame = spark.createDataFrame([(row, row) for row in x.tolist()], ["features", "label"])
    results, before = tcc.spark.predict(frame, module, output_col="before"), module.predict(x)
    tcc.spark.fit(frame, module, tcc.SGD(module, lr=0.1), replicas=2)
    np.testing.assert_allclose(module["running_mean"], 0.1 * x.mean(0), rtol=1e-5)
    assert module["num_batches_tracked"] == 1

    results = tcc.spark.predict(results, module, output_col="after").toArrow()
    assert results["before"].to_pylist() == before.tolist()
    assert results["after"].to_pylist() == module.predict(x).tolist() != before.tolist()


@pytest.mark.parametrize("last", [[1.0, 0.0], [1.0, 1.0], [0.5, 2.0]])
def test_auto_chooses_one_loss_for_all_partitions(spark, last):
    """The first partition's labels are one-hot, whatever the last one holds."""
    module = tcc.Module(tcc.compile(nn.Linear(3, 2), input_shape="Nx3", train=True, batch_size=4))
    local, x = module.clone(), np.random.default_rng(0).normal(size=(4, 3))
    labels = [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0], last]
    rdd = spark.sparkContext.parallelize(list(zip(x, labels, strict=True)), 2)
    expected = local.evaluate(x, labels, loss="auto")
    assert_same_metrics(tcc.spark.evaluate(rdd, module, loss="auto"), expected)
    losses = tcc.spark.fit(rdd, module, tcc.SGD(module), loss="auto")
    assert losses == pytest.approx(tcc.fit(x, labels, local, tcc.SGD(local), loss="auto"))


def test_the_guide_and_the_example(spark, tmp_path, monkeypatch, capsys):
    runpy.run_path(ROOT / "examples/classify_spark.py")
    check_demo_classes(capsys.readouterr().out)
    monkeypatch.chdir(tmp_path)
    exec(python_of("spark.md"), {})
    assert list(tcc.Checkpoint("trained.safetensors")) == ["weight", "bias"]


def test_results_survive_the_death_of_a_worker_and_of_an_executor(fashion, model):
    images, labels, frame = fashion

    def dying(victim):
        def relay(batches):
            task = TaskContext.get()
            for batch in batches:
                yield batch
                if (task.partitionId(), task.attemptNumber()) == (4, 0):
                    os.kill(victim(), signal.SIGKILL)

        return frame.mapInArrow(relay, frame.schema)

    def executor():
        """It started the daemon that forked this worker."""
        pid = int(Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")")[-1].split()[1])
        assert b"ExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes()
        return pid

    attempt = functions.udf(lambda: TaskContext.get().attemptNumber(), "int")
    scores = (
        tcc.spark.predict(dying(os.getpid), model)
        .select("prediction", attempt().alias("attempt"))
        .toArrow()
    )
    assert scores["prediction"].to_pylist() == model.predict(images).tolist()
    assert scores["attempt"][-1].as_py() == 1

    context = frame.sparkSession.sparkContext
    before = set(context._jsc.sc().getExecutorIds().mkString(",").split(","))
    assert_same_metrics(tcc.spark.evaluate(dying(executor), model), model.evaluate(images, labels))
    assert before - set(context._jsc.sc().getExecutorIds().mkString(",").split(","))
