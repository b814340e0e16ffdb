"""The Python package, on models with run-time extents."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import tcc
from guides import python_of
from harness import ROOT, assert_matches, reference
from open_models import OPEN, Tagger, classifier, texts


def check(model, function, *inputs):
    actual = [*map(torch.from_numpy, model.run(inputs))]
    assert_matches(actual, reference(function, inputs), 1e-5)


@pytest.fixture(scope="module")
def tagger():
    network, shapes = Tagger(), {"ids": "NxT:i64", "mask": ("N", "T")}
    return network, tcc.compile(network, input_shape=shapes, extents={"T": (1, 12, 64)})


def test_calls_at_any_size_from_several_threads(tagger):
    network, model = tagger
    sizes = [(1, 1), (7, 13), (0, 4), (2, 64), (2, 64), (33, 5)] * 4
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda size: check(model, network, *texts(*size)), sizes))
    check(pickle.loads(pickle.dumps(model)), network, *texts(3, 5))


def test_ports_show_their_extents(tagger):
    _, model = tagger
    assert [extent.name for extent in model.extents] == ["N", "T"]
    assert model.extents[1] == tcc.Extent("T", 1, 12, 64)
    assert model.outputs[1].sizes == ("N", "T", 3) and model.outputs[1].shape[1:] == (12, 3)
    assert "(ids: i64 NxT, mask: f32 NxT) -> f32 Nx3, f32 NxTx3" in repr(model)
    assert model.output_shapes(*texts(5, 7)) == ((5, 3), (5, 7, 3))


def test_refused_calls_leave_the_model_usable(tagger):
    network, model = tagger
    ids, mask = texts(2, 7)
    for inputs, message in [
        ((ids, mask[:, :5]), "T is 7 in input 'ids' .2x7., but 5 in input 'mask' .2x5."),
        (texts(1, 65), "T = 65, but the model needs T <= 64"),
        ((ids[0], mask), "must be i64 NxT, but is i64 7"),
        ((ids, mask.double()), "must be f32 NxT, but is f64"),
    ]:
        with pytest.raises(tcc.InputError, match=message):
            model(*inputs)
        check(model, network, ids, mask)
    outputs = np.empty((2, 3), "f"), np.empty((2, 7, 3), "f")
    model.run([ids, mask], outputs)
    assert (outputs[1] == model(ids, mask)[1]).all()
    with pytest.raises(tcc.InputError, match=r"f32 \(2, 3\), f32 \(2, 6, 3\)"):
        model.run(texts(2, 6), outputs)


def test_an_output_too_large_for_memory():
    model = tcc.compile(lambda x: x[:, None, None] * x[:, None] * x, input_shape="T")
    with pytest.raises(tcc.Error, match="T = 500000, but"):
        model(np.zeros(500_000, "f"))
    assert model(np.ones(2, "f")).sum() == 8


def test_samples_of_unequal_length(tagger):
    network, model = tagger
    samples = [texts(1, length) for length in (3, 9, 3, 1, 9, 20)]
    expected = [reference(network, sample) for sample in samples]
    columns = tuple([sample[i][0].tolist() for sample in samples] for i in range(2))
    scores = torch.cat([text for text, _ in expected])
    assert_matches([torch.from_numpy(model.predict(columns))], [scores], 1e-5)
    tokens = [*map(torch.from_numpy, model.predict(columns, output=1))]
    assert_matches(tokens, [rows[0] for _, rows in expected], 1e-5)
    assert model.evaluate(columns, scores.argmax(1)).top1 == 1

    inputs = texts(40, 5)
    actual = torch.from_numpy(model.predict(inputs, output=1))
    assert_matches([actual], reference(network, inputs)[1:], 1e-5)
    assert model.evaluate(inputs, actual.argmax(2), output=1).top1 == 1
    with pytest.raises(tcc.InputError, match="Tx3 for a sample, not a score"):
        model.predict_classes(inputs, output=1)
    with pytest.raises(tcc.InputError, match="sample 1 is not 3x3, which the labels are for"):
        model.evaluate(columns, np.zeros((6, 3, 3)), output=1)


def test_crop_gives_the_size_of_images():
    network, image = classifier(), ROOT / "examples/demo/images/bag.png"
    model = tcc.compile(network, torch.zeros(1, 3, 12, 12), input_shape="Nx3xHxW")
    steps = tcc.Preprocessing(crop=(19, 23))
    x = torch.from_numpy(steps.apply(image, (3, 19, 23)))[None]
    actual = torch.from_numpy(model.predict([image], preprocessing=steps))
    assert_matches([actual], reference(network, [x]), 1e-5)


@pytest.mark.parametrize("form", ["names", "positions", "collection"])
def test_dynamic_shapes_as_in_torch_export(form):
    def function(x, y):
        return x.sum(1, keepdim=True) * y

    x, y, collection = torch.randn(2, 6), torch.randn(2, 4), torch.export.ShapesCollection()
    collection[x], collection[y] = shapes = {1: 2 * Dim("half", max=9)}, {1: OPEN}
    forms = {"names": dict(zip("xy", shapes, strict=True)), "positions": shapes}
    model = tcc.compile(function, (x, y), dynamic_shapes=forms.get(form, collection))
    check(model, function, torch.randn(2, 14), torch.randn(2, 11))
    for length in (7, 20):
        with pytest.raises(tcc.InputError):
            model(torch.randn(2, length), y)


def test_a_dims_name_can_widen_its_range():
    shapes, ranges = [{1: Dim("length", max=8)}], {"length": (3, 20)}
    model = tcc.compile(nn.Softmax(1), torch.zeros(2, 6), dynamic_shapes=shapes, extents=ranges)
    assert [(extent.min, extent.max) for extent in model.extents] == [(3, 20)]
    check(model, nn.Softmax(1), torch.randn(2, 19))


def test_mistaken_options():
    network, x = nn.Linear(3, 2), torch.zeros(2, 3)
    for source, options, message in [
        (network, {"dynamic_shapes": [{0: OPEN}], "dynamic_batch": True}, "does not go with"),
        (ROOT / "examples/demo/fashion.pt2", {"dynamic_shapes": [{0: OPEN}]}, "input_shape"),
        (network, {"extents": {"N": 5}}, r"takes \(min, max\)"),
        (network, {"extent": "N=5:2"}, "rising order"),
    ]:
        with pytest.raises(tcc.CompileError, match=message):
            tcc.compile(source, x, **options)


def test_a_branch_on_a_batch_of_one_is_not_wrong():
    def function(x):
        return x * 2 if x.shape[0] == 1 else x * 3

    with pytest.warns(UserWarning, match="batch of 1"):
        model = tcc.compile(function, torch.zeros(1, 4), dynamic_batch=True)
    check(model, function, torch.randn(5, 4))
    with pytest.raises(tcc.InputError, match="batch = 1, but the model needs batch >= 2"):
        model(torch.randn(1, 4))


@pytest.mark.filterwarnings("error:the model computes")
def test_a_branch_that_changes_nothing_keeps_a_batch_of_one():
    def function(x):
        return x + x if x.shape[0] == 1 else x * 2

    check(tcc.compile(function, torch.zeros(1, 4), dynamic_batch=True), function, torch.randn(1, 4))


def test_predict_keeps_to_the_guards_of_a_batch():
    def function(x):
        return x + 1 if x.shape[0] <= 16 and x.shape[0] % 4 == 0 else x - 1

    model, x = tcc.compile(function, torch.zeros(8, 3), dynamic_batch=True), torch.randn(39, 3)
    for batch in (20, 6):
        with pytest.raises(tcc.InputError, match=f"= {batch}, but"):
            model(x[:batch])
    assert (model.predict(x) == (x + 1).numpy()).all()


def test_calibration_samples_have_any_size():
    network, x = nn.Conv2d(64, 64, 3), torch.randn(2, 64, 23, 19)
    samples = [torch.randn(4, 64, 12, 30), x]
    model = tcc.compile(network, input_shape="Nx64xHxW", precision="int8", calibration=samples)
    assert "1 of 1 layer in int8" in model.report and "6 calibration samples" in model.report
    assert_matches([torch.from_numpy(model(x))], reference(network, [x]), 0.05)


def test_the_guide():
    exec(python_of("extents.md"), {})
