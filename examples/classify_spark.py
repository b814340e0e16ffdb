"""Classifies the demo's images on Spark. Run it with python or spark-submit."""

from pathlib import Path

from pyspark.sql import SparkSession

import tcc.spark

demo = Path(__file__).resolve().parent / "demo"
names = (demo / "classes.txt").read_text().splitlines()

spark = SparkSession.builder.getOrCreate()
images = spark.read.format("binaryFile").load(str(demo / "images"))
model = tcc.compile(demo / "fashion.pt2", cpu=["x86-64-v2", "x86-64-v3", "x86-64-v4"])
results = tcc.spark.predict_classes(images, model, input_col="content")
for path, best in sorted(results.select("path", "prediction").collect()):
    print(f"{Path(path).name}: {names[best]}")
