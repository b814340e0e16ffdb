"""torch.compile(module, backend="tcc"), for inference.

Dynamo passes weights to a graph as inputs. tcc is fast because it packs them when compiling, so
they become constants here, and each call checks that they are still the same.
"""

import contextlib
import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, TypeVar

import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.multiprocessing.reductions import StorageWeakRef

from tcc import _torch_modes
from tcc._cache import load_or_compile
from tcc._torch_results import Results
from tcc._torch_sizes import OpenSizes, carriers_for, options_to_part_batches, taking_carriers
from tcc.errors import CompileError, InputError
from tcc.model import Model

Run = Callable[[Sequence[Any]], Sequence[Any]]
Value = TypeVar("Value")

_MAX_VERSIONS = 16
_MAX_COUNT = 1 << 31
_ELEMENTS_WATCHED = 8


def _is_weight(value: Any) -> bool:
    return isinstance(value, torch.nn.Parameter) or hasattr(value, "_dynamo_static_input_type")


def _is_number(node: Any, value: Any) -> bool:
    """A Python float that may vary arrives as a tensor, which the graph only calls item() on."""
    if not isinstance(value, torch.Tensor):
        return True
    return (
        value.ndim == 0 and bool(node.users) and all(user.target == "item" for user in node.users)
    )


class _Weights:
    """Notices when tensors change."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        # Holding them keeps their addresses from being used again.
        self._tensors = [tensor.detach() for tensor in tensors]
        self._samples = [
            self._sample(tensor) for tensor in self._tensors if tensor.is_cpu and tensor.numel()
        ]
        self._state = self._read()

    @staticmethod
    def _sample(tensor: Any) -> Any:
        """A view of a few elements, since a write through .data or NumPy leaves no other trace."""
        bits = {1: torch.int8, 2: torch.int16, 4: torch.int32}.get(tensor.itemsize, torch.int64)
        span = 1 + sum(
            (n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True)
        )
        flat = tensor.as_strided((span,), (1,)).view(bits).numpy()
        return flat[:: span // _ELEMENTS_WATCHED | 1]

    def _read(self) -> tuple[list[int], list[bytes]]:
        versions = [tensor._version for tensor in self._tensors if not tensor.is_inference()]
        return versions, [sample.tobytes() for sample in self._samples]

    def have_changed(self) -> bool:
        return self._read() != self._state


class _Specialized(torch.nn.Module):
    """A graph with its weights and numbers filled in. It takes the other inputs."""

    def __init__(self, graph: "_Graph", arguments: Sequence[Any]) -> None:
        super().__init__()
        self.graph, self.places = graph.module, graph.inputs
        self.count, self.weight_places = len(arguments), graph.weights
        self.size_sources = graph.sizes.sources
        self.numbers = {i: _constant(arguments[i]) for i in graph.numbers}
        for i in graph.weights:
            self.register_buffer(f"weight{i}", arguments[i].detach())

    def forward(self, *inputs: Any) -> Any:
        values = self.numbers | dict(zip(self.places, inputs, strict=True))
        values |= {i: getattr(self, f"weight{i}") for i in self.weight_places}
        values |= {i: values[place].shape[axis] for i, (place, axis) in self.size_sources.items()}
        return self.graph(*(values[i] for i in range(self.count)))


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, torch.Tensor) else value


def _constant(value: Any) -> Any:
    """A number, or an object whose item() tracing sees as one."""
    number = _number(value)
    return SimpleNamespace(item=lambda: number) if isinstance(value, torch.Tensor) else number


def _stand_in(tensor: Any) -> Any:
    empty = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    # A leaf could not be changed in place.
    return empty.requires_grad_().clone() if tensor.requires_grad else empty


@dataclass
class _Version:
    """A graph with one set of weights and numbers."""

    weights: _Weights
    # By the inputs' shapes.
    runs: OrderedDict[object, Run] = field(default_factory=OrderedDict)
    # The libraries that take any size, by the results that they give; None if tcc cannot make one.
    open_models: dict[tuple[int, ...], Model | None] = field(default_factory=dict)
    # Set if neither a library nor the way to assemble its results depends on the sizes.
    run_at_any_size: Run | None = None


def _keep(cache: OrderedDict[object, Value], key: object, value: Value) -> Value:
    """Makes it the most recently used."""
    cache[key] = value
    cache.move_to_end(key)
    if len(cache) > _MAX_VERSIONS:
        cache.popitem(last=False)
    return value


class _Graph:
    """Compiles one of Dynamo's graphs for each set of weights and numbers that it is called with.

    Sizes that Dynamo has left open stay so. Where tcc cannot do that, each gets its own library.
    """

    def __init__(self, module: Any, examples: Sequence[Any], options: Mapping[str, Any]) -> None:
        self.module, self.options = module, dict(options)
        self.fallback = self.options.pop("fallback", False)
        self.threads = self.options.pop("threads", None)
        nodes = module.graph.find_nodes(op="placeholder")
        places = range(len(examples))
        self.numbers = [i for i in places if _is_number(nodes[i], examples[i])]
        self.weights = [i for i in places if i not in self.numbers and _is_weight(examples[i])]
        self.inputs = [i for i in places if i not in self.numbers and i not in self.weights]
        self.sizes = OpenSizes(nodes, self.inputs, self.numbers)
        self.constants = [i for i in self.numbers if i not in self.sizes.sources and nodes[i].users]
        self.versions: OrderedDict[object, _Version] = OrderedDict()

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        weights, inputs = ([arguments[i] for i in places] for places in (self.weights, self.inputs))
        key = (
            tuple(repr(_number(arguments[i])) for i in self.constants),
            self.sizes.fixed_part(inputs),
            tuple((weight.data_ptr(), weight.shape) for weight in weights),
        )
        version = self.versions.get(key)
        if version is None or version.weights.have_changed():
            version = _Version(_Weights(weights))
        _keep(self.versions, key, version)

        shapes = tuple(tensor.shape for tensor in inputs)
        if version.run_at_any_size and shapes not in version.runs:
            with contextlib.suppress(InputError):
                return version.run_at_any_size(arguments)
        run = version.runs.get(shapes) or self._specialize(version, arguments)
        return _keep(version.runs, shapes, run)(arguments)

    def _leave_to_pytorch(self, reason: object) -> Run:
        warnings.warn(f"tcc leaves a graph to PyTorch: {reason}", stacklevel=2)
        return lambda arguments: self.module(*arguments)

    def _specialize(self, version: _Version, arguments: Sequence[Any]) -> Run:
        try:
            if not all(getattr(argument, "is_cpu", True) for argument in arguments):
                raise CompileError("tcc runs on the CPU, but a tensor is on another device")
            function = _Specialized(self, arguments)
            results, changes = self._rehearse(function, arguments)
            if results is None:
                return self._leave_to_pytorch(
                    "it changes an input or buffer, or returns a view of one"
                )
            return self._compile(version, function, arguments, results, changes)
        except CompileError as error:
            if not self.fallback:
                raise
            return self._leave_to_pytorch(error)

    def _rehearse(
        self, function: _Specialized, arguments: Sequence[Any]
    ) -> tuple[Results | None, _torch_modes.Changes]:
        """The results, or None if the graph is not a pure function; and the modes that it sets."""
        has_grad = torch.is_grad_enabled()
        with (
            torch.inference_mode(False),
            torch.set_grad_enabled(has_grad),
            FakeTensorMode(allow_non_fake_inputs=True),
            _torch_modes.undone() as changes,
        ):
            fakes = {i: _stand_in(arguments[i]) for i in (*self.weights, *self.inputs)}
            weights = {f"weight{i}": fakes[i] for i in self.weights}
            inputs = tuple(fakes[i] for i in self.inputs)
            try:
                results = torch.func.functional_call(function, weights, inputs)
            except Exception as error:
                raise CompileError(f"the graph needs its data to be traced: {error}") from error
        given = {StorageWeakRef(fake.untyped_storage()) for fake in fakes.values()}
        returned = {StorageWeakRef(r.untyped_storage()) for r in results if torch.is_tensor(r)}
        is_pure = not given & returned and not any(fake._version for fake in fakes.values())
        return Results(results) if is_pure else None, changes

    def _compile(
        self,
        version: _Version,
        function: _Specialized,
        arguments: Sequence[Any],
        results: Results,
        changes: _torch_modes.Changes,
    ) -> Run:
        places = tuple(results.computed)
        model = open_model = self._open_model(version, function, arguments, places)
        if places and not open_model:
            model = self._build(function, arguments, places, leave_open=False)

        def run(arguments: Sequence[Any]) -> Sequence[Any]:
            arrays = model.run([arguments[i] for i in self.inputs]) if model else ()
            values = results.assemble(arrays, arguments)
            _torch_modes.apply(changes)
            return values

        if open_model and results.suits_any_size:
            version.run_at_any_size = run
        return run

    def _open_model(
        self,
        version: _Version,
        function: _Specialized,
        arguments: Sequence[Any],
        places: tuple[int, ...],
    ) -> Model | None:
        """The library for any size, if there is one and it takes these arguments."""
        if not places or not any(self.sizes.axes):
            return None
        if places not in version.open_models:
            version.open_models[places] = None
            with contextlib.suppress(CompileError):
                built = self._build(function, arguments, places, leave_open=True)
                version.open_models[places] = built
        model = version.open_models[places]
        try:
            if model:
                model.output_shapes(*(arguments[i] for i in self.inputs))
        except InputError:
            return None
        return model

    def _build(
        self,
        function: _Specialized,
        arguments: Sequence[Any],
        places: Sequence[int],
        leave_open: bool,
    ) -> Model:
        class TensorsOnly(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.function = function

            def forward(self, *inputs: Any) -> Any:
                results = self.function(*inputs)
                return [results[place] for place in places]

        with torch.inference_mode(False), torch.no_grad(), _torch_modes.undone():
            examples = tuple(arguments[i].detach().clone() for i in self.inputs)
            shapes = self.sizes.dynamic_shapes(examples) if leave_open else None
            try:
                program = torch.export.export(TensorsOnly(), examples, dynamic_shapes=shapes)
            except Exception as error:
                raise CompileError(f"torch.export cannot trace the graph: {error}") from error
        options = options_to_part_batches(program) | self.options
        return load_or_compile(program, options, self.threads or torch.get_num_threads())


def compile_graph(
    graph: Any,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Sequence[Any]]:
    """`options` are those of tcc.compile, and "fallback" to run in PyTorch what tcc refuses."""
    plain = _Graph(graph, example_inputs, options or {})
    counts = plain.sizes.counts
    if not counts:
        return plain
    examples = [torch.empty(0, 0) if i in counts else x for i, x in enumerate(example_inputs)]
    carrying = _Graph(taking_carriers(graph, counts), examples, options or {})

    def run(*arguments: Any) -> Sequence[Any]:
        # Export takes an open size to be at least 2.
        if all(2 <= arguments[i] <= _MAX_COUNT for i in counts):
            return carrying(*carriers_for(arguments, counts))
        return plain(*arguments)

    return run
