"""Storages, tensors and checkpoints in Python."""

import copy
import gc
import multiprocessing
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pyarrow
import pytest
import safetensors.torch
import torch

import tcc

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")

KINDS = ["Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double"]
COPIES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@pytest.mark.parametrize("kind", KINDS)
def test_a_storage_behaves_as_pytorchs(kind):
    values = (torch.rand(9, dtype=torch.float64) * 120).tolist()
    ours = getattr(tcc.DoubleStorage(values), kind.lower())()
    theirs = getattr(torch.DoubleStorage(values), kind.lower())()
    assert type(ours) is getattr(tcc, f"{kind}Storage") and ours.dtype == tcc.DType.of(theirs.dtype)
    for storage in (ours, theirs):
        storage[2] = 1
        storage[4:6] = 0
    for method in ("size", "element_size", "nbytes", "tolist", "is_shared", "__len__"):
        assert getattr(ours, method)() == getattr(theirs, method)()
    assert list(ours) == list(theirs) and repr(ours[-1]) == repr(theirs[-1])
    assert repr(ours).splitlines() == [
        *(f" {value}" for value in theirs),
        f"[tcc.{kind}Storage of size 9]",
    ]
    for cast in map(str.lower, KINDS):
        assert getattr(ours, cast)().tolist() == getattr(theirs, cast)().tolist()
    for make_copy in (copy.copy, type(ours).clone, type(ours), *COPIES):
        twin = make_copy(ours)
        assert type(twin) is type(ours) and twin.tolist() == theirs.tolist()
        assert twin.fill_(1).tolist() != ours.tolist()


def test_resizing_pinning_and_refusals():
    storage = tcc.LongStorage([2**62 + 1, 2, 3])
    view = storage.numpy()
    assert storage.resize_(5000)[0] == view[0] == 2**62 + 1 and sum(storage) == 2**62 + 6
    assert len(repr(storage).splitlines()) == 8 and storage[2::-2].tolist() == [3, 2**62 + 1]
    assert storage.long() is storage and storage.type(tcc.IntStorage).type() == "tcc.IntStorage"
    pinned = storage.resize_(3).pin_memory()
    assert pinned.is_pinned() and not storage.is_pinned() and pinned.pin_memory() is pinned
    assert storage.copy_(tcc.FloatStorage([1.9, -1.9, 0])).tolist() == [1, -1, 0]
    assert tcc.FloatStorage().tolist() == [] == tcc.FloatStorage().numpy().tolist()
    for call, error in [
        (lambda: storage[3], IndexError),
        (lambda: storage.fill_(2**64 + 1), tcc.InputError),
        (lambda: storage.copy_(tcc.LongStorage(2)), tcc.InputError),
        (lambda: storage.share_memory_().resize_(9), tcc.InputError),
        (lambda: tcc.FloatStorage(-1), tcc.InputError),
        (lambda: tcc.FloatStorage(["a"]), tcc.InputError),
        (lambda: tcc.Tensor(storage, (2, 2)), tcc.InputError),
        (lambda: tcc.Storage.deserialize(storage.serialize()[:-1]), tcc.Error),
    ]:
        with pytest.raises(error):
            call()


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_another_process_writes_to_a_shared_storage_but_not_to_a_private_one(method):
    shared, private = tcc.FloatStorage(2).share_memory_(), tcc.FloatStorage(2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        returned = pool.starmap(tcc.Storage.fill_, [(shared, 7), (private, 7)])
        assert (shared.tolist(), private.tolist()) == ([7, 7], [0, 0])
        assert [storage.is_shared() for storage in returned] == [True, False]
        made_there = pool.apply(tcc.Tensor.share_memory_, [tcc.Tensor.of(np.arange(3))])
    assert made_there.is_shared() and made_there.tolist() == [0, 1, 2]
    tcc.Storage.attach(shared.shared_handle())[0] = 1
    assert returned[0].tolist() == [1, 7]


def test_a_shared_storage_arrives_after_its_sender_has_dropped_it():
    message = ForkingPickler.dumps(tcc.IntStorage([4, 5]).share_memory_())
    gc.collect()
    assert pickle.loads(message).tolist() == [4, 5]


def test_views_share_memory_and_let_go_of_it():
    array = np.arange(6.0).reshape(2, 3)
    tensor, alive = tcc.Tensor.of(array.T), weakref.ref(array.base)
    torch.from_dlpack(tensor)[2, 0] = 9
    view = tensor.numpy()
    assert array[0, 2] == 9 and (tensor.shape, tensor.stride()) == ((3, 2), (1, 3))
    tensor.__dlpack__()
    del array, tensor
    assert alive() is not None and view[2, 0] == 9
    del view
    assert alive() is None


def test_read_only_producers_are_not_written_to():
    arrow = pyarrow.array([1.0, 2.0])
    tcc.Tensor.of(arrow).storage().fill_(7)
    assert arrow.to_pylist() == [1, 2]


def test_a_producer_from_before_dlpack_1_is_viewed():
    class Old:
        def __dlpack__(self, stream=None):
            return array.__dlpack__()

    array = np.zeros(2)
    tcc.Tensor.of(Old()).storage().fill_(7)
    assert array.tolist() == [7, 7]


def test_what_a_dlpack_consumer_may_ask_for():
    tensor = tcc.Tensor(tcc.FloatStorage([1, 2]))
    np.from_dlpack(tensor, device="cpu")[0] = 5
    np.from_dlpack(tensor, copy=True)[1] = 6
    assert tensor.tolist() == [5, 2]
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    with pytest.raises(BufferError, match="on the CPU"):
        tensor.__dlpack__(max_version=(1, 0), dl_device=(2, 0))


def test_numpy_gets_no_copy_that_it_has_forbidden():
    storage = tcc.FloatStorage([1, 2])
    for source in (storage, tcc.Tensor(storage)):
        assert np.asarray(source, np.float32, copy=False).ctypes.data == storage.data_ptr()
        for other, dtype in ((source, np.float64), (source.to("bf16"), None)):
            with pytest.raises(ValueError, match="allow a copy"):
                np.asarray(other, dtype, copy=False)


@pytest.fixture
def saved(tmp_path):
    base = torch.randn(4, 6)
    tensors = {"all": base, "part": base[1:, ::2].T, "é": base.bfloat16(), "none": base[:0].long()}
    torch.save({**tensors, "epoch": 3, "sparse": base.to_sparse()}, tmp_path / "a.pt")
    return tmp_path / "a.pt", tensors


def test_reading_a_checkpoint(saved):
    path, tensors = saved
    original = tcc.Checkpoint(path)
    for checkpoint in (
        tcc.Checkpoint(path.read_bytes()),
        copy.copy(original),
        *(c(original) for c in COPIES),
    ):
        with checkpoint:
            assert list(checkpoint) == [*tensors, "sparse"] and "epoch" not in checkpoint
            assert checkpoint.other_values == {"epoch": "3"} and checkpoint.get("other") is None
            assert checkpoint.entry("part") == ("f32", (3, 3), None)
            with pytest.raises(tcc.Error, match="sparse"):
                checkpoint["sparse"]
            read = {name: checkpoint[name] for name in tensors}
        for views in (read, *(make_copy(read) for make_copy in COPIES)):
            torch.testing.assert_close(
                {k: torch.from_dlpack(v) for k, v in views.items()}, tensors, rtol=0, atol=0
            )
            assert views["all"].storage() is views["part"].storage()
    with pytest.raises(tcc.InputError, match="closed"):
        checkpoint["all"]


def test_saving(saved, tmp_path):
    _, tensors = saved
    with pytest.warns(UserWarning, match="mmap=True"):
        tcc.save(tensors, tmp_path / "b.pth", compression="deflate")
    torch.testing.assert_close(dict(torch.load(tmp_path / "b.pth")), tensors, rtol=0, atol=0)
    path = tmp_path / "b.safetensors"
    tcc.save({"a": {"b": np.arange(3, dtype=">i2")[::-1]}, "c": 1.5}, path)
    with pytest.raises(tcc.InputError, match=r"'bad'.*complex"):
        tcc.save({"fine": np.ones(2), "bad": np.ones(2, complex)}, path)
    assert {k: v.tolist() for k, v in safetensors.torch.load_file(path).items()} == {
        "a.b": [2, 1, 0],
        "c": 1.5,
    }
