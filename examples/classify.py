"""Compiles the demo's model and classifies its images. It needs only NumPy."""

from pathlib import Path

import tcc

demo = Path(__file__).resolve().parent / "demo"
names = (demo / "classes.txt").read_text().splitlines()
images = sorted((demo / "images").glob("*.png"))

model = tcc.compile(demo / "fashion.pt2")
for image, best in zip(images, model.predict_classes(images), strict=True):
    print(f"{image.name}: {names[best]}")
