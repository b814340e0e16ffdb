"""What a model and a trainable module can both do with samples."""

import abc
import math
from collections.abc import Callable
from typing import Any

from tcc import _ragged as ragged
from tcc._callbacks import Callbacks
from tcc._capi import c, create
from tcc.datasets import dataset_of_columns, label_options, labels_for
from tcc.dtypes import Array
from tcc.errors import InputError
from tcc.images import Preprocessing
from tcc.losses import LossChoice
from tcc.metrics import Metrics, adopt_metrics
from tcc.ports import Port, format_sizes
from tcc.samples import Layout


def require_classes(result: Port) -> None:
    shape = result.shape
    if result.open_axes or sum(extent != 1 for extent in shape) != 1 or not math.prod(shape):
        raise InputError(
            f"the output is {format_sizes(result.sizes or shape)} for a sample, not a score for "
            "each of several classes; use predict"
        )


def best_classes(scores: Array) -> Array:
    return scores.reshape(len(scores), math.prod(scores.shape[1:])).argmax(1)


class Predictor(abc.ABC):
    """Takes any number of samples, whatever batch was compiled.

    Samples are an array with one for each row, a list of arrays or of JPEG and PNG images (paths or
    bytes), or a folder of images. Several inputs take a tuple of those, or a dict by name.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @abc.abstractmethod
    def _lend(self, borrow: Callable[..., Any]) -> Any:
        """Calls `borrow` with the C function that makes a predictor, and its first arguments."""

    def _layout(self, *chosen: int | str) -> Layout:
        return Layout(self, chosen)

    def predict(
        self, samples: Any, *, output: int | str = 0, preprocessing: Preprocessing | None = None
    ) -> Array:
        """One output, with a row for each sample. Rows that differ in shape are objects."""
        layout = self._layout(output)
        columns = layout.columns(samples, preprocessing)
        count = len(columns[0])

        def run(chunk: slice) -> Array:
            return layout.run(self, [column.take(chunk) for column in columns])[0]

        if count and layout.outputs[0].open_axes:
            return ragged.concatenate([*map(run, layout.chunks(count))])
        (result,) = layout.empty_results(count)
        for chunk in layout.chunks(count):
            result[chunk] = run(chunk)
        return result

    def predict_classes(
        self,
        samples: Any,
        *,
        first_class: int = 0,
        output: int | str = 0,
        preprocessing: Preprocessing | None = None,
    ) -> Array:
        """The class with the highest score for each sample."""
        require_classes(self._layout(output).outputs[0])
        scores = self.predict(samples, output=output, preprocessing=preprocessing)
        return best_classes(scores) + first_class

    def evaluate(
        self,
        samples: Any,
        labels: Any = None,
        *,
        loss: LossChoice = None,
        first_class: int = 0,
        output: int | str = 0,
        preprocessing: Preprocessing | None = None,
    ) -> Metrics:
        """A label is a class number, or the values that the output should have.

        A folder with a folder for each class needs no labels.
        """
        layout = self._layout(output)
        columns = layout.columns(samples, preprocessing)
        labels = labels_for(samples, len(columns[0]), labels, first_class)
        at_once = 1 if any(column.may_be_ragged for column in columns) else layout.chunk
        options = label_options(loss, first_class, at_once)
        with Callbacks() as callbacks:
            dataset = dataset_of_columns(columns, labels, callbacks)
            address = layout.with_predictor(self, lambda p: create(c.evaluate, p, dataset, options))
        return adopt_metrics(address)[0]
