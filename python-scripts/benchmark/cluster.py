"""A Spark cluster on loopback, for the tests and the benchmark."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pyspark
from pyspark.sql import SparkSession


@contextlib.contextmanager
def local_cluster(executors: int, java_options: str = "") -> Iterator[SparkSession]:
    """Each executor is a process of its own with one CPU. Nothing is left behind on disk."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # The executors' folders would otherwise pile up inside PySpark's.
        for part in ("bin", "jars", "python"):
            Path(home, part).symlink_to(Path(pyspark.__file__).with_name(part))
        Path(home, "RELEASE").touch()
        environment = {
            "SPARK_HOME": home,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "SPARK_SCALA_VERSION": "2.13",
            "PYSPARK_PYTHON": sys.executable,
        }
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": home,
            "spark.sql.warehouse.dir": home,
            "spark.sql.shuffle.partitions": str(executors),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
            "spark.network.timeout": "600s",
            "spark.worker.timeout": "600",
            "spark.python.authenticate.socketTimeout": "600s",
            "spark.driver.extraJavaOptions": java_options,
            "spark.executor.extraJavaOptions": java_options,
            "spark.executor.memory": "2g",
            "spark.executorEnv.PYTHONPATH": str(Path(__file__).resolve().parents[1]),
        }
        with mock.patch.dict(os.environ, environment):
            builder = SparkSession.builder.master(f"local-cluster[{executors},1,2048]")
            with builder.config(map=settings).getOrCreate() as session:
                yield session
