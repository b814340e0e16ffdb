"""Gives the results of a compiled graph the strides and the aliasing that they have in PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from tcc.errors import CompileError, Error


class _NoBackward(torch.autograd.Function):
    """Makes backward fail, where it would otherwise leave gradients out without a word."""

    @staticmethod
    def forward(context: Any, result: list[Any], *sources: Any) -> Any:
        return result[0]

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        raise Error("the tcc backend is for inference; to train, use tcc.compile with train=True")


def _end_of(like: Any) -> int:
    """The element of the storage after the last that a tensor uses."""
    last = sum((n - 1) * step for n, step in zip(like.shape, like.stride(), strict=True))
    return like.storage_offset() + last + 1 if like.numel() else 0


def _without_repeats(tensor: Any, like: Any) -> Any:
    """PyTorch refuses to copy into a dimension with a stride of 0."""
    return tensor[tuple(slice(None if step else 1) for step in like.stride())]


class _Storage:
    """The results that are views of one storage, each known by a tensor without data."""

    def __init__(self, likes: dict[int, Any]) -> None:
        self._likes = likes
        self._needs_grad = any(like.requires_grad for like in likes.values())
        self._dtype, *others = {like.dtype for like in likes.values()}
        if others:
            raise CompileError("the graph returns views of one tensor as different types")
        self._start = min(like.storage_offset() for like in likes.values())
        self._length = max(0, *(_end_of(like) - self._start for like in likes.values()))

        # A row-major result that spans all of the others can be their base.
        whole = (
            place
            for place, like in likes.items()
            if like.is_contiguous()
            and (like.numel(), like.requires_grad) == (self._length, self._needs_grad)
        )
        self._whole = next(whole, None)
        self.computed = list(likes) if self._whole is None else [self._whole]

    @property
    def is_one_dense_tensor(self) -> bool:
        return len(self._likes) == 1 and self._whole is not None

    def _view(self, base: Any, like: Any) -> Any:
        source = base.detach() if base.requires_grad and not like.requires_grad else base
        return source.as_strided(like.shape, like.stride(), like.storage_offset() - self._start)

    def assemble(self, tensors: dict[int, Any], sources: Sequence[Any]) -> dict[int, Any]:
        """Takes the dense values of those in `computed`, and returns all."""
        if self._whole is not None:
            base = tensors[self._whole].to(self._dtype)
        else:
            base = torch.empty(self._length, dtype=self._dtype)
            for place, like in self._likes.items():
                target = _without_repeats(self._view(base, like), like)
                target.copy_(_without_repeats(tensors[place], like))
        if not self._needs_grad:
            return self._views(base)
        with torch.enable_grad():
            return self._views(_NoBackward.apply([base], *sources))

    def _views(self, base: Any) -> dict[int, Any]:
        return {
            place: base if place == self._whole else self._view(base, like)
            for place, like in self._likes.items()
        }


class Results:
    """What a graph returns, as a run without data has shown it."""

    def __init__(self, likes: Sequence[Any]) -> None:
        self._likes = likes
        # The place where each tensor first appears: one that is returned twice stays one object.
        places: dict[int, int] = {}
        self._first_places = {
            place: places.setdefault(id(like), place)
            for place, like in enumerate(likes)
            if torch.is_tensor(like)
        }
        groups: dict[StorageWeakRef, dict[int, Any]] = {}
        for place in places.values():
            storage = StorageWeakRef(likes[place].untyped_storage())
            groups.setdefault(storage, {})[place] = likes[place]
        self._storages = [_Storage(group) for group in groups.values()]
        self.computed = [place for storage in self._storages for place in storage.computed]
        """The places of the results that the library must give."""

    @property
    def suits_any_size(self) -> bool:
        """Whether `assemble` needs nothing that other sizes of the inputs would change."""
        has_numbers = any(like is not None and not torch.is_tensor(like) for like in self._likes)
        return not has_numbers and all(storage.is_one_dense_tensor for storage in self._storages)

    def assemble(self, arrays: Sequence[Any], sources: Sequence[Any]) -> list[Any]:
        """`sources` are the graph's arguments, which gradients would have to reach."""
        dense = dict(zip(self.computed, map(torch.from_numpy, arrays), strict=True))
        tensors: dict[int, Any] = {}
        for storage in self._storages:
            tensors |= storage.assemble(dense, sources)
        return [
            tensors[self._first_places[place]] if place in self._first_places else like
            for place, like in enumerate(self._likes)
        ]
