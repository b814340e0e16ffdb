"""Random programs against PyTorch in f64. `tools/dev programs` runs any number of them."""

import os

import pytest
import torch

from generated import trial
from generated.draft import generate
from generated.judge import Judge
from generated.program import Line, Program, Rounding
from generated.trial import Route, check_program, find_fault, shrink

FIRST = int(os.environ.get("TCC_FIRST_PROGRAM", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("TCC_PROGRAMS", 48)))


@pytest.mark.parametrize("extents", ["fixed", "open"])
@pytest.mark.parametrize("seed", SEEDS)
def test_program(seed, extents, tmp_path):
    check_program(seed, Route.draw(seed, extents == "open"), tmp_path)


@pytest.mark.parametrize("form", trial.FORMS)
def test_no_form_is_always_skipped(form, tmp_path):
    lines = (Line("v0", "x0 * c0", Rounding.RELATIVE),)
    program = Program(torch.float32, {"x0": torch.randn(3)}, {"c0": torch.randn(3)}, lines, ("v0",))
    assert find_fault(program, Route(form, ()), tmp_path) is None


def test_the_judge_notices_an_error_of_a_thousandth():
    """Only where a program is ill-conditioned may such an error pass."""
    shares = []
    for program in filter(lambda p: p.real == torch.float32, map(generate, range(6))):
        judge = Judge(program, allows_winograd=True)
        assert not any(mask.any() for mask in judge.wrong_elements(judge.native))
        for index, y in enumerate(judge.native):
            if y.is_floating_point() and y.isfinite().any():
                off = y + 1e-3 * (y.abs()[y.isfinite()].max() + 1e-3)
                outputs = [*judge.native[:index], off, *judge.native[index + 1 :]]
                shares.append(judge.wrong_elements(outputs)[index][y.isfinite()].float().mean())
    assert torch.stack(shares).mean() > 0.9


def test_the_judge_lets_no_rounding_decide_about_an_exact_zero():
    mask, box = torch.zeros(1, 8, 8, 8), torch.ones(8, 8, 3, 3)
    mask[0, 0, 0, 0] = 1
    lines = (Line("v0", "F.conv2d(x0, c0)", Rounding.SUM), Line("v1", "v0 > 0", Rounding.NONE))
    judge = Judge(Program(torch.float32, {"x0": mask}, {"c0": box}, lines, ("v1",)), True)
    assert judge.wrong_elements([~judge.native[0]])[0].all()


def test_a_fault_shrinks_to_its_line(tmp_path, monkeypatch):
    program = generate(1)
    culprit = program.lines[len(program.lines) // 2]
    monkeypatch.setattr(trial, "find_fault", lambda p, *_: "wrong" if culprit in p.lines else None)
    small = shrink(program, None, tmp_path)
    assert culprit in small.lines and len(small.lines) <= 2 < len(program.lines)
