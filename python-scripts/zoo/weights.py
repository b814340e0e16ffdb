"""Random weights that expose mistakes."""

from typing import Any

import torch
from torch.utils import _pytree as pytree

# Ten times the tolerance to which networks are compared.
LEAST_RESPONSE = 1e-3


def randomize(network: torch.nn.Module, *inputs: Any, seed: int = 0) -> torch.nn.Module:
    """Changes a fresh network's weights, and returns it in evaluation mode.

    As initialised, norms are identities, some branches are multiplied by zero, and outputs can be
    as small as 1e-13 whatever the input.
    """
    # Not `seed` itself, which may have drawn the inputs and would draw them again.
    torch.manual_seed(~seed)
    network.eval()
    with torch.no_grad():
        for parameter in network.parameters():
            _vary_if_constant(parameter)
        _calibrate_norms(network, inputs)
        _check_response(network, inputs)
    return network


def _vary_if_constant(parameter: torch.Tensor) -> None:
    values = parameter.flatten()
    if not len(values) or (values != values[0]).any():
        return
    if values[0] == 1 or (parameter.dim() == 1 and values[0] != 0):
        parameter.uniform_(0.5, 1.5)
    else:
        parameter.normal_(0, 0.1)


def _another(tensor: torch.Tensor) -> torch.Tensor:
    return torch.randn_like(tensor) if tensor.is_floating_point() else tensor.clone()


def _calibrate_norms(network: torch.nn.Module, inputs: Any) -> None:
    def adopt_statistics(norm: torch.nn.Module, arguments: tuple[torch.Tensor]) -> None:
        channels = arguments[0].transpose(0, 1).flatten(1)
        norm.running_mean.copy_(channels.mean(1))
        # A channel that is nearly constant in this batch would otherwise amplify rounding errors.
        norm.running_var.copy_(channels.var(1) + 0.1 * channels.square().mean())

    norms = [m for m in network.modules() if getattr(m, "running_mean", None) is not None]
    hooks = [norm.register_forward_pre_hook(adopt_statistics) for norm in norms]
    if hooks:
        network(*pytree.tree_map_only(torch.Tensor, lambda t: torch.cat([t, _another(t)]), inputs))
    for hook in hooks:
        hook.remove()


def _check_response(network: torch.nn.Module, inputs: Any) -> None:
    if not any(torch.is_tensor(t) and t.is_floating_point() for t in pytree.tree_leaves(inputs)):
        return
    first, second = (
        pytree.tree_leaves(network(*pytree.tree_map_only(torch.Tensor, change, inputs)))[0]
        for change in (torch.clone, _another)
    )
    if not (first - second).abs().max() > LEAST_RESPONSE * first.abs().max():
        raise ValueError("the network's output hardly follows its input")
