"""The structs of tcc/model.h and tcc/module.h."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from typing import Any


def _struct(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


def options(struct: Any, *values: object) -> Any:
    """A pointer to a struct that starts with its size."""
    return ctypes.pointer(struct(ctypes.sizeof(struct), *values))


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
