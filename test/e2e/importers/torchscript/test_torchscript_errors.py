"""TorchScript files that must be refused, and what the user is told."""

import inspect
import pickle
import zipfile

import pytest
import torch
from torch import nn

from harness import tcc, tcc_error
from scripting import optimize_for_inference, save, script, trace, write_archive


def refusal(path, shape="2x4"):
    flags = ["--input-shape", shape] if shape else []
    message = tcc_error("compile", path, *flags, "-o", path.with_suffix(".so"))
    assert path.name in message
    return message


class ListIndex(nn.Module):
    def forward(self, x):
        choices = [x, -x]
        x = choices[int(x[0, 0] > 0)]
        return x


class Membership(nn.Module):
    def forward(self, x):
        x = x + 1
        found = int(x.argmax()) in [1, 2]
        return x * int(found)


@pytest.mark.parametrize("module", [ListIndex, Membership])
def test_flow_that_depends_on_data_names_the_users_line(module, tmp_path):
    message = refusal(save(script(nn.Sequential(nn.ReLU(), module())), tmp_path))
    lines, first = inspect.getsourcelines(module.forward)
    assert "layer '1'" in message and "depends on the input's values" in message
    assert f"test_torchscript_errors.py:{first + 2}: {lines[2].strip()}" in message


def test_without_the_users_lines_the_saved_line_is_named(tmp_path):
    stripped = tmp_path / "stripped.pt"
    with (
        zipfile.ZipFile(save(script(Membership()), tmp_path)) as source,
        zipfile.ZipFile(stripped, "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, b"damaged" if name.endswith("debug_pkl") else source.read(name))
    assert "py:10: found = torch.__contains__([1, 2], _0)" in refusal(stripped)


class Gammas(nn.Module):
    def forward(self, x):
        return x.lgamma().digamma()


class Exotic(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = Gammas(), Gammas()
        self.between = nn.Sequential(nn.BatchNorm1d(4), nn.Linear(4, 4))

    def forward(self, x):
        x = self.second(self.between(self.first(x)))
        if x.size(0) > 100:
            x = torch.linalg.pinv(x)
        return torch.linalg.det(x @ x.T)


@pytest.mark.parametrize("traced", [False, True])
def test_all_unsupported_ops_are_listed_with_their_layers(traced, tmp_path):
    model = Exotic().eval()
    message = refusal(
        save(trace(model, [torch.randn(2, 4)]) if traced else script(model), tmp_path)
    )
    for op in "lgamma", "digamma":
        assert f"aten.{op}: 2 uses, in 'first', 'second'" in message
    assert "aten.linalg_det: 1 use" in message
    assert ("aten.linalg_pinv (in a branch that may not run)" in message) != traced
    assert message.count("aten.") == 3 + (not traced)


def test_a_missing_shape_says_what_to_type(tmp_path):
    assert "--input-shape input=" in refusal(save(script(nn.ReLU()), tmp_path), shape=None)


def test_a_wrong_shape_names_the_layer(tmp_path):
    path = save(script(nn.Sequential(nn.Linear(4, 4), nn.BatchNorm2d(4)).eval()), tmp_path)
    assert "layer '0' (aten.linear)" in refusal(path, "2x5")
    message = refusal(path)
    assert "layer '1'" in message and "expected 4D input (got 2D input)" in message


def test_a_model_saved_for_training_is_told_to_call_eval(tmp_path):
    assert "eval()" in refusal(save(script(nn.Dropout()), tmp_path))


def test_mkldnn_weights_are_not_in_the_file(tmp_path):
    model = optimize_for_inference(script(nn.Conv2d(2, 2, 3).eval()))
    assert "torch.jit.freeze" in refusal(save(model, tmp_path), "1x2x5x5")


def test_a_module_without_forward(tmp_path):
    class Methods(nn.Module):
        @torch.jit.export
        def encode(self, x):
            return x

    assert "no forward method, only 'encode'" in refusal(save(script(Methods()), tmp_path))


def test_nothing_in_a_file_is_executed(tmp_path):
    marker = tmp_path / "marker"
    path = write_archive(tmp_path, f'_0 = ops.os.system("touch {marker}")\nreturn x')
    assert "os.system" in refusal(path)
    path = write_archive(tmp_path, constants_pkl=f"(cos\nsystem\n(S'touch {marker}'\ntRt.")
    tcc("compile", path, "--input-shape", "2", "-o", tmp_path / "model.mlir")
    assert not marker.exists()


def forever(*statements, start="_0 = [1]"):
    return "\n".join([start, "while True:", *(f"  {statement}" for statement in statements)])


CYCLE = "_0 = [1]\n_1 = torch.append(_0, _0)\n"

BAD_CODE = {
    "endless loop": (forever("pass"), "limit of 10000000 steps"),
    "long loop": ("for i in range(9223372036854775807):\n  pass", "steps"),
    "growing list": (forever("_0 = torch.add(_0, _0)"), "steps"),
    "growing string": (forever("_0 = torch.add(_0, _0)", start='_0 = "a"'), "steps"),
    "repeated list": ("_0 = torch.mul([1], 9223372036854775807)", "steps"),
    "huge tolist": ("_0 = torch.zeros([99999, 99999, 0]).tolist()", "steps"),
    "endless ops": (forever("_1 = torch.dim(x)"), "limit of 200000 tensor ops"),
    "recursion": ("return (self).forward(x, )", "limit of 1000 levels"),
    "cyclic result": (CYCLE + "return _0", "holds itself"),
    "cyclic argument": (CYCLE + "return torch.cat(_0)", "holds itself"),
    "deep brackets": ("return " + "[" * 100_000, "limit of 200 levels"),
    "long chain": ("return x" + "[0]" * 100_000, "limit of 200 levels"),
    "deep blocks": ("".join(" " * i + "if True:\n" for i in range(300)), "limit of 200 levels"),
    "long code": ("return [" + "1," * 2_600_000 + "]", "limit of 5000000 tokens"),
    "open string": ('return "x', "line 3: a string does not end"),
    "open bracket": ("return torch.relu(x", "expected ')'"),
    "operator": ("return x * x", "line 3: unexpected character '*'"),
    "indentation": ("if True:\n    pass\n  return x", "line 5: the indentation"),
    "large number": ("return 99999999999999999999", "not a number of 64 bits"),
    "complex number": ("return torch.mul(x, 1.-2.j)", "complex numbers"),
    "unknown name": ("return y", "'y', which the archive does not define"),
    "unknown constant": ("return CONSTANTS.c0", "'CONSTANTS.c0'"),
    "unknown attribute": ("return self.weight", "no attribute 'weight'"),
    "unknown function": ("return __torch__.gone.f(x, )", "'__torch__.gone.f'"),
    "division by zero": ("return torch.floordiv(1, 0)", "divides an int by zero"),
    "index": ("return [x][1]", "index 1 is out of range"),
    "key": ('return {"a": x}["\\033"]', "no key '\\x1b'"),
    "unpacking": ("a, b, = [x]", "cannot unpack 1 value into 2 names"),
    "few arguments": ("return torch.add(1)", "too few arguments"),
    "no result": ("return None", "returns no tensor"),
    "string result": ('return "x"', "found a string"),
}


@pytest.mark.parametrize("case", BAD_CODE)
def test_bad_code(case, tmp_path):
    body, cause = BAD_CODE[case]
    assert cause in refusal(write_archive(tmp_path, body))


BAD_RECORDS = {
    "no module": ({"data_pkl": pickle.dumps([1], 2)}, "holds no module"),
    "no class": ({"data_pkl": b"\x80\x02c__torch__\nGone\n)\x81}b."}, "'__torch__.Gone'"),
    "own child": (
        {"data_pkl": b"\x80\x02c__torch__\nM\n)\x81q\x00}X\x01\x00\x00\x00mh\x00sb."},
        "holds itself",
    ),
    "version": ({"version": "ten"}, "version is not a number"),
    "examples": ({"traced_inputs_pkl": pickle.dumps(3, 2)}, "expected a dict"),
}


@pytest.mark.parametrize("case", BAD_RECORDS)
def test_bad_record(case, tmp_path):
    entries, cause = BAD_RECORDS[case]
    assert cause in refusal(write_archive(tmp_path, **entries))
