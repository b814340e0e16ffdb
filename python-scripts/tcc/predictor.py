"""What a model and a trainable module can both do with samples."""

import abc
from collections.abc import Sequence
from typing import Any

from tcc.dtypes import Array
from tcc.images import Preprocessing
from tcc.losses import LossName
from tcc.metrics import Metrics
from tcc.objective import best_classes, read_labels, require_classes
from tcc.ports import Port
from tcc.samples import Layout


class Predictor(abc.ABC):
    """Takes any number of samples, whatever batch was compiled.

    Samples are an array with one for each row, a list of arrays or of JPEG and PNG images (paths or
    bytes), or a folder of images. Several inputs take a tuple of those, or a dict by name.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @abc.abstractmethod
    def _infer(self, inputs: Sequence[Array]) -> Sequence[Array]:
        """One call, in evaluation mode."""

    def _layout(self, *chosen: int | str) -> Layout:
        return Layout(self.inputs, self.outputs, chosen)

    def predict(
        self, samples: Any, *, output: int | str = 0, preprocessing: Preprocessing | None = None
    ) -> Array:
        """One output, with a row for each sample."""
        layout = self._layout(output)
        columns = layout.columns(samples, preprocessing)
        (result,) = layout.empty_results(len(columns[0]))
        for chunk in layout.chunks(len(result)):
            (result[chunk],) = layout.run(self._infer, [column.take(chunk) for column in columns])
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
        require_classes(self._layout(output).outputs[0].shape)
        scores = self.predict(samples, output=output, preprocessing=preprocessing)
        return best_classes(scores) + first_class

    def evaluate(
        self,
        samples: Any,
        labels: Any = None,
        *,
        loss: LossName | None = None,
        first_class: int = 0,
        output: int | str = 0,
        preprocessing: Preprocessing | None = None,
    ) -> Metrics:
        """A label is a class number, or the values that the output should have.

        A folder with a folder for each class needs no labels.
        """
        layout = self._layout(output)
        columns = layout.columns(samples, preprocessing)
        count, result = len(columns[0]), layout.outputs[0].shape
        objective, targets = read_labels(labels, samples, count, result, loss, first_class)
        metrics = Metrics()
        for chunk in layout.chunks(len(targets)):
            (scores,) = layout.run(self._infer, [column.take(chunk) for column in columns])
            metrics += objective.measure(scores, targets[chunk])
        return metrics
