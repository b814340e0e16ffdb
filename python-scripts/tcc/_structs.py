"""The structs of the C API."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any


def _struct(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


def options(struct: Any, *values: object, **named: object) -> Any:
    """A pointer to a struct that starts with its size."""
    return ctypes.pointer(struct(ctypes.sizeof(struct), *values, **named))


InstanceOptions = _struct(
    "InstanceOptions",
    size=c_size_t,
    threads=c_int32,
    workspace=c_void_p,
    workspace_bytes=c_size_t,
    parallel_for=c_void_p,
    parallel_for_context=c_void_p,
)
Port = _struct(
    "Port",
    name=c_char_p,
    dtype=c_int64,
    rank=c_int64,
    shape=POINTER(c_int64),
    batched=c_int64,
    bytes=c_int64,
)
Layer = _struct(
    "Layer", name=c_char_p, op=c_char_p, schedule=c_char_p, batch=c_int64, flops=c_int64
)
LayerCounters = _struct(
    "LayerCounters", calls=c_int64, total_ns=c_int64, last_start_ns=c_int64, last_ns=c_int64
)
ModuleInfo = _struct(
    "ModuleInfo",
    batch=c_int64,
    has_training_mode=c_int64,
    input_count=c_int64,
    inputs=POINTER(Port),
    output_count=c_int64,
    outputs=POINTER(Port),
    parameter_count=c_int64,
    parameters=POINTER(Port),
    buffer_count=c_int64,
    buffers=POINTER(Port),
    layer_count=c_int64,
    forward_layer_count=c_int64,
    layers=POINTER(Layer),
)
SgdOptions = _struct(
    "SgdOptions",
    size=c_size_t,
    learning_rate=c_double,
    momentum=c_double,
    dampening=c_double,
    weight_decay=c_double,
    nesterov=c_int64,
)
AdamOptions = _struct(
    "AdamOptions",
    size=c_size_t,
    learning_rate=c_double,
    beta1=c_double,
    beta2=c_double,
    epsilon=c_double,
    weight_decay=c_double,
    decoupled_weight_decay=c_int64,
)
SampleRequest = _struct(
    "SampleRequest",
    context=c_void_p,
    count=c_int64,
    samples=POINTER(c_int64),
    input_count=c_int64,
    inputs=POINTER(c_void_p),
)
Metrics = _struct(
    "Metrics",
    samples=c_int64,
    loss_kind=c_int64,
    loss=c_double,
    mean_absolute_error=c_double,
    top1=c_double,
    top5=c_double,
    loss_sum=c_double,
    loss_count=c_int64,
    error_sum=c_double,
    error_count=c_int64,
    in_top5=c_int64,
    first_class=c_int64,
    class_count=c_int64,
    class_samples=POINTER(c_int64),
    class_correct=POINTER(c_int64),
)
EvaluateOptions = _struct(
    "EvaluateOptions", size=c_size_t, loss=c_int64, first_class=c_int64, batch_size=c_int64
)
FitReport = _struct(
    "FitReport",
    context=c_void_p,
    event=c_int64,
    epoch=c_int64,
    epoch_samples=c_int64,
    training=POINTER(Metrics),
    validation=POINTER(Metrics),
    warning=c_char_p,
)
FitOptions = _struct(
    "FitOptions",
    size=c_size_t,
    loss=c_int64,
    first_class=c_int64,
    epochs=c_int64,
    batch_size=c_int64,
    shuffle=c_int64,
    seed=c_uint64,
    cosine_schedule=c_int64,
    clip_norm=c_double,
    validation=c_void_p,
    validation_split=c_double,
    report=c_void_p,
    update=c_void_p,
    context=c_void_p,
    warmup_epochs=c_double,
    label_smoothing=c_double,
)
GenerateOptions = _struct(
    "GenerateOptions",
    size=c_size_t,
    max_new_tokens=c_int64,
    temperature=c_double,
    top_k=c_int64,
    top_p=c_double,
    seed=c_uint64,
    stop_count=c_int64,
    stop=POINTER(c_int64),
)
GeneratorInfo = _struct(
    "GeneratorInfo",
    vocabulary=c_int64,
    capacity=c_int64,
    length=c_int64,
    encoder_input=POINTER(Port),
)
