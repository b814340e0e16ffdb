"""The ops of downloaded decoders against ONNX Runtime's, and whole decoders with a tied cache."""

import ml_dtypes
import numpy as np
import onnx
import pytest
import torch
import transformers
from onnxruntime.quantization import matmul_nbits_quantizer as nbits

import tcc
from decoders import check_greedy, prompt_of, small_decoder
from harness import VARIANTS, tcc_error
from onnx_models import (
    check_with_runtime,
    export_onnx,
    floats,
    ints,
    make_graph,
    make_model,
    node,
    one_op,
    runtime_session,
    save,
)

MICROSOFT = {"domain": "com.microsoft"}
TIE = "past_key_values.*=present.*"


def random_bytes(*shape):
    return torch.randint(256, shape, dtype=torch.uint8).numpy()


@pytest.mark.parametrize("zeros", [None, "packed", "float"])
@pytest.mark.parametrize(
    ("bits", "block", "depth"), [(4, 32, 96), (4, 128, 200), (4, 16, 40), (8, 32, 70), (2, 64, 128)]
)
def test_matmul_nbits(bits, block, depth, zeros, tmp_path):
    if zeros == "float" and bits != 4:
        pytest.skip("ONNX Runtime has no such kernel")
    filters, blocks = 50, -(-depth // block)
    weights = {
        "b": random_bytes(filters, blocks, block * bits // 8),
        "scales": floats(filters * blocks),
        "zeros": {
            None: None,
            "packed": random_bytes(filters * -(-blocks * bits // 8)),
            "float": floats(filters * blocks),
        }[zeros],
        "groups": None,
        "bias": floats(filters),
    }
    inputs = {"a": floats(2, 3, depth)}
    model = one_op(
        "MatMulNBits", inputs, weights, K=depth, N=filters, bits=bits, block_size=block, **MICROSOFT
    )
    check_with_runtime(save(model, tmp_path), inputs, variants=VARIANTS)


def test_four_bits_stay_four_bits(tmp_path):
    weights = {"b": random_bytes(2048, 32, 16), "scales": floats(2048, 32)}
    inputs = {"a": floats(5, 1024)}
    model = one_op(
        "MatMulNBits", inputs, weights, K=1024, N=2048, block_size=32, accuracy_level=4, **MICROSOFT
    )
    # At this level both round the input to bytes, each in its own way.
    check_with_runtime(path := save(model, tmp_path), inputs, tolerance=0.02)
    assert tcc.compile(path).path.stat().st_size < 1.1 * path.stat().st_size


def nibbles(dtype, *shape):
    return (random_bytes(*shape).astype(int) % 16 + int(ml_dtypes.iinfo(dtype).min)).astype(dtype)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("dtype", "axis"), [("int4", 1), ("uint4", 1), ("int4", 0), ("bytes", 1)])
def test_gather_block_quantized(dtype, axis, has_zeros, tmp_path):
    blocks = (64, 4) if axis else (2, 128)
    if dtype == "bytes":
        data, zeros = random_bytes(64, 64), random_bytes(64, 2)
    else:
        data, zeros = (nibbles(getattr(ml_dtypes, dtype), *shape) for shape in ((64, 128), blocks))
    weights = {"data": data, "scales": floats(*blocks)} | ({"zeros": zeros} if has_zeros else {})
    inputs = {"ids": ints([0, 63, -1], [7, 7, 20])}
    names = ["data", "ids", *list(weights)[1:]]
    layer = node(
        "GatherBlockQuantized", names, ["y"], block_size=32, quantize_axis=axis, **MICROSOFT
    )
    check_with_runtime(save(make_model([layer], inputs, weights), tmp_path), inputs)


def test_only_dequantizing_takes_four_bits(tmp_path):
    weights = {
        "w": nibbles(ml_dtypes.int4, 64, 33),
        "s": floats(2, 33),
        "z": nibbles(ml_dtypes.int4, 2, 33),
    }
    nodes = [
        node("DequantizeLinear", ["w", "s", "z"], ["b"], axis=0, block_size=32),
        node("MatMul", ["a", "b"], ["y"]),
    ]
    inputs = {"a": floats(3, 64)}
    check_with_runtime(save(make_model(nodes, inputs, weights), tmp_path), inputs)
    model = one_op("QuantizeLinear", inputs, {"s": floats(1), "z": nibbles(ml_dtypes.int4, 1)})
    assert "int4 is not supported" in tcc_error(
        "compile", save(model, tmp_path), "-o", tmp_path / "m.so"
    )


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("shape", "positions", "options"),
    [
        ((2, 3, 32), ints(4), {}),
        ((2, 3, 32), ints([4, 0, 9], [1, 2, 3]), {"num_heads": 2, "rotary_embedding_dim": 8}),
        ((1, 4, 3, 8), ints([4, 5, 6]), {}),
    ],
)
def test_rotary_embedding(shape, positions, options, interleaved, tmp_path):
    inputs, tables = (
        {"x": floats(*shape), "at": positions},
        {"cos": floats(10, 4), "sin": floats(10, 4)},
    )
    model = one_op(
        "RotaryEmbedding", inputs, tables, interleaved=interleaved, **options, **MICROSOFT
    )
    check_with_runtime(save(model, tmp_path), inputs)


@pytest.mark.parametrize(("past", "steps"), [(0, 5), (6, 1), (6, 3)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"packed": 1, "do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.1},
        {"local_window_size": 3},
        {"softcap": 2.0},
    ],
    ids=str,
)
def test_group_query_attention(past, steps, options, tmp_path):
    options = dict(options)
    widths = {"q": 128} if options.pop("packed", 0) else {"q": 64, "k": 32, "v": 32}
    inputs = {name: floats(1, steps, width) for name, width in widths.items()} | {
        "past_k": floats(1, 2, past, 16),
        "past_v": floats(1, 2, past, 16),
        "last": np.array([past + steps - 1], np.int32),
        "total": np.array(past + steps, np.int32),
    }
    tables = {"cos": floats(10, 8), "sin": floats(10, 8)} if "do_rotary" in options else {}
    names = [n if n in inputs else "" for n in ("q", "k", "v", "past_k", "past_v", "last", "total")]
    outputs = ["y", "present_k", "present_v"]
    layer = node(
        "GroupQueryAttention",
        [*names, *tables],
        outputs,
        num_heads=4,
        kv_num_heads=2,
        **options,
        **MICROSOFT,
    )
    check_with_runtime(path := save(make_model([layer], inputs, tables, outputs), tmp_path), inputs)
    if not options:
        with pytest.raises(tcc.InputError, match="padding is not supported"):
            tcc.compile(path)(**inputs | {"last": inputs["last"] - 1})


def test_multi_head_attention_with_a_past(tmp_path):
    inputs = {name: floats(2, 3, 16) for name in "qkv"} | {
        name: floats(2, 2, 4, 8) for name in ("pk", "pv")
    }
    outputs = ["y", "present_k", "present_v"]
    layer = node(
        "MultiHeadAttention",
        [*"qkv", "", "", "", "pk", "pv"],
        outputs,
        num_heads=2,
        unidirectional=1,
        **MICROSOFT,
    )
    check_with_runtime(save(make_model([layer], inputs, {}, outputs), tmp_path), inputs)


class WithPast(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask, position_ids, *past):
        cache = transformers.DynamicCache()
        for index in range(len(past) // 2):
            cache.update(*past[2 * index : 2 * index + 2], index)
        logits = self.model(
            input_ids, attention_mask=attention_mask, position_ids=position_ids, cache=cache
        ).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """With the names of Hugging Face's files."""
    torch.manual_seed(0)
    model = small_decoder()
    parts = [f"{layer}.{kind}" for layer in range(2) for kind in ("key", "value")]
    steps = {0: "batch_size", 1: "sequence_length"}
    axes = {
        "input_ids": steps,
        "attention_mask": {0: "batch_size", 1: "total_sequence_length"},
        "position_ids": steps,
    }
    axes |= {
        f"past_key_values.{part}": {0: "batch_size", 2: "past_sequence_length"} for part in parts
    }
    inputs = [
        torch.ones(2, 3, dtype=int),
        torch.ones(2, 8, dtype=int),
        torch.arange(5, 8).repeat(2, 1),
        *torch.randn(4, 2, 2, 5, 16),
    ]
    names = {
        "input_names": [*axes],
        "output_names": ["logits", *(f"present.{part}" for part in parts)],
    }
    path = tmp_path_factory.mktemp("decoder") / "model.onnx"
    return model, export_onnx(
        WithPast(model).eval(), inputs, path, False, dynamic_axes=axes, **names
    )


def feeds_for(session, ids, past):
    length = past[0].shape[2]
    given = {
        "input_ids": ints(ids),
        "attention_mask": np.ones((1, length + len(ids)), int),
        "position_ids": ints(range(length, length + len(ids))),
    }
    names = [port.name for port in session.get_inputs()]
    return {n: given[n] for n in names if n in given} | dict(
        zip([n for n in names if n.startswith("past")], past, strict=True)
    )


def runtime_tokens(path, ids, count):
    session, tokens = runtime_session(path), []
    shapes = [port.shape for port in session.get_inputs() if port.name.startswith("past")]
    past = [np.zeros((1, shape[1], 0, shape[3]), np.float32) for shape in shapes]
    for _ in range(count):
        scores, *past = session.run(None, feeds_for(session, tokens[-1:] or ids, past))
        tokens.append(int(scores[0, -1].argmax()))
    return tokens


def test_a_decoder_with_its_past_as_inputs(exported):
    session = runtime_session(path := exported[1])
    check_with_runtime(path, feeds_for(session, [4, 9], floats(4, 1, 2, 7, 16)))


def test_a_decoder_with_a_tied_cache(exported):
    (model, path), prompt = exported, prompt_of(21)
    generator = tcc.Generator(tcc.compile(path, state=TIE, extent="past_sequence_length=0:120"))
    check_greedy(model, prompt, generator.generate(prompt, 100))
    with pytest.raises(tcc.InputError, match="the cache is full: it holds 120"):
        generator.generate([], resume=True)


def test_a_merged_decoder_takes_the_branch_with_a_past(exported, tmp_path):
    (model, path), prompt = exported, prompt_of(5)
    merged = onnx.load(path)
    outputs = [port.name for port in merged.graph.output]
    inner = [f"{name}.inner" for name in outputs]
    for layer in merged.graph.node:
        for names in (layer.input, layer.output):
            names[:] = [f"{name}.inner" if name in outputs else name for name in names]
    other = make_graph([node("Identity", ["input_ids"], [name]) for name in inner], outputs=inner)
    branch = node(
        "If",
        ["use_cache_branch"],
        outputs,
        then_branch=make_graph(merged.graph.node, outputs=inner),
        else_branch=other,
    )
    del merged.graph.node[:]
    merged.graph.node.append(branch)
    merged.graph.input.append(
        onnx.helper.make_tensor_value_info("use_cache_branch", onnx.TensorProto.BOOL, [1])
    )
    check_greedy(
        model,
        prompt,
        tcc.Generator(tcc.compile(save(merged, tmp_path), state=TIE)).generate(prompt, 20),
    )


def test_a_decoder_from_the_quantizer_of_onnx_runtime(exported, tmp_path):
    quantizer = nbits.MatMulNBitsQuantizer(
        str(exported[1]), block_size=32, op_types_to_quantize=("MatMul", "Gather")
    )
    quantizer.process()
    path, prompt = save(quantizer.model.model, tmp_path), prompt_of(9)
    assert all(op in path.read_bytes() for op in (b"MatMulNBits", b"GatherBlockQuantized"))
    assert tcc.Generator(tcc.compile(path, state=TIE)).generate(prompt, 30) == runtime_tokens(
        path, prompt, 30
    )
