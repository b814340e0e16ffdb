"""Turns JPEG and PNG files into a model's input, as `tcc predict` does."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tcc._capi import StrPath, decode, encode
from tcc._native import extension
from tcc.dtypes import Array
from tcc.errors import FileError, InputError
from tcc.ports import Port, format_shape

Image = StrPath | bytes | bytearray | memoryview
Size = int | tuple[int, int] | Literal["none"] | None

_MAX_SIDE = 1 << 16


def is_image(value: object) -> bool:
    return isinstance(value, str | os.PathLike | bytes | bytearray | memoryview)


def list_images(source: Image) -> list[Image]:
    """The images in and below a folder, in sorted order, or else the one image."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):
        return [source]
    return [Path(decode(path)) for path in extension.list_images(encode(source))]


def folder_classes(folder: object) -> list[int]:
    """The class of each image in a folder of class folders, which are numbered in sorted order."""
    if not (isinstance(folder, str | os.PathLike) and os.path.isdir(folder)):
        raise InputError("labels are missing; only a folder of class folders needs none")
    names = sorted(p.name for p in Path(folder).iterdir() if p.is_dir() and p.name[0] != ".")
    numbers = {name: number for number, name in enumerate(names)}
    try:
        return [numbers[Path(str(p)).relative_to(folder).parts[0]] for p in list_images(folder)]
    except KeyError as error:
        raise InputError(f"{folder}: {error} is in no class's folder; give labels") from None


def image_layout(sample: Sequence[int]) -> tuple[int, int, int, bool]:
    """The height, the width, the channels and whether those come last."""
    if layout := extension.image_layout(*sample):
        return layout
    raise InputError(f"it is an image, but the model takes samples of {format_shape(sample)}")


def _sides(option: str, size: Size) -> tuple[int, int]:
    if size is None or size == "none":
        return (-1, -1) if size is None else (0, 0)
    sides = np.atleast_1d(size).tolist()
    if len(sides) not in (1, 2) or any(side not in range(1, _MAX_SIDE + 1) for side in sides):
        raise InputError(f"{option} must be N, (H, W) or 'none', with sides from 1 to {_MAX_SIDE}")
    return int(sides[0]), int(sides[-1])


@dataclass(frozen=True)
class Preprocessing:
    """The image options of `tcc predict`, with its defaults for those that are None."""

    resize: Size = None
    crop: Size = None
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None

    def _steps(self, channels: int) -> tuple[object, ...]:
        if self.interpolation not in ("bilinear", "bicubic"):
            raise InputError("interpolation must be 'bilinear' or 'bicubic'")
        mean, std = (np.array([] if v is None else v, "f", ndmin=1) for v in (self.mean, self.std))
        if {mean.size, std.size} - {0, 1, channels}:
            raise InputError(
                f"mean and std take one number, or one for each of {channels} channels"
            )
        if not (std > 0).all():
            raise InputError("std must be above zero")
        resize = *_sides("resize", self.resize), np.size(self.resize) == 2  # type: ignore[arg-type]
        return resize, _sides("crop", self.crop), self.interpolation == "bicubic", mean, std

    def shape_for(self, port: Port) -> tuple[int, ...]:
        """That of the port's samples. If it takes any height and width, `crop` gives those."""
        *_, channels_last = image_layout(port.shape)
        axis, crop = len(port.shape) - 2 - channels_last, _sides("crop", self.crop)
        if crop[0] <= 0 or not {axis, axis + 1} <= set(port.open_axes):
            return port.shape
        return (*port.shape[:axis], *crop, *port.shape[axis + 2 :])

    def check(self, sample: Sequence[int]) -> None:
        """Raises unless images can be made into samples of this shape."""
        self._steps(image_layout(sample)[2])

    def apply(self, image: Image, sample: Sequence[int]) -> Array:
        """Decodes a file, or its content, to a float32 array of the shape `sample`."""
        layout, name = image_layout(sample), b"the image"
        if isinstance(image, str | os.PathLike):
            try:
                name, image = encode(image), Path(image).read_bytes()
            except OSError as error:
                raise FileError(f"{error.filename}: {error.strerror}") from None
        values = np.empty(sample, np.float32)
        extension.prepare_image(name, bytes(image), values, layout, *self._steps(layout[2]))
        return values
