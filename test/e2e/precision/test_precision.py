"""`--precision int8` and `bf16` on small networks, with their report and their refusals."""

import re

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from harness import AVX2, O0, ROOT, compile_library, export, randomize, reference, tcc, tcc_error
from library import Library

# The relative RMS error of these networks lies between these, which f32 would be far below.
ERRORS = {"int8": (1e-3, 6e-2), "bf16": (1e-4, 2e-2)}


def block(inputs, outputs, kernel=1, activation=nn.ReLU, **options):
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False, **options)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Branches(nn.ModuleList):
    def forward(self, x):
        return torch.cat([branch(x) for branch in self], 1)


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(64, 64)

    def forward(self, x):
        state = x[:, 0]
        for step in range(1, x.shape[1]):
            state = self.cell(x[:, step], state)
        return state


def residual_network():
    return nn.Sequential(
        *(block(3, 32, 5), nn.MaxPool2d(3, 2, 1)),
        *(Residual(block(32, 16), block(16, 32, 3, nn.Identity)), nn.ReLU()),
        *(block(32, 48, 3, stride=2), nn.Flatten(), nn.Linear(48 * 4 * 5, 10)),
    )


def inverted_network():
    def inverted(activation):
        depthwise = block(40, 40, 3, activation, groups=40)
        return Residual(block(18, 40, 1, activation), depthwise, block(40, 18, 1, nn.Identity))

    return nn.Sequential(block(17, 18, 3, nn.Identity), inverted(nn.ReLU6), inverted(nn.SiLU))


def branching_network():
    pooled = nn.Sequential(nn.MaxPool2d(3, 1, 1), block(24, 9))
    return nn.Sequential(
        block(8, 24, 3, nn.LeakyReLU),
        Branches([block(24, 13), block(24, 10, 3, dilation=1), pooled]),
        block(32, 24, 3, groups=4),
        nn.ConvTranspose2d(24, 11, 4, 2, 1),
    )


def sequence_network():
    return nn.Sequential(nn.Conv1d(7, 22, 5, padding=4, dilation=2), nn.GELU(), nn.Linear(33, 12))


NETWORKS = {
    "residual": (residual_network, (3, 15, 17)),
    "inverted": (inverted_network, (17, 9, 7)),
    "branching": (branching_network, (8, 6, 5)),
    "sequence": (sequence_network, (7, 33)),
    "transformer": (lambda: nn.TransformerEncoderLayer(48, 4, 70, batch_first=True), (9, 48)),
    "recurrent": (Recurrent, (6, 64)),
}


def relative_error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


class Subject:
    """An exported network, with samples to calibrate it on."""

    def __init__(self, folder, network, samples, batch=2, **options):
        self.folder, self.network, self.samples = folder, network.eval(), samples
        self.x = samples[:batch]
        self.path = export(network, [self.x], folder / "model.pt2", **options)
        self.calibration = folder / "samples.npy"
        np.save(self.calibration, samples)

    @staticmethod
    def named(name, folder, **options):
        build, shape = NETWORKS[name]
        samples = torch.randn(21, *shape)
        return Subject(folder, randomize(build(), samples), samples, **options)

    def flags(self, precision="int8"):
        return "--precision", precision, "--calibration", self.calibration

    def compile(self, *flags):
        """The library, and the report."""
        path = self.folder / f"model{len(list(self.folder.iterdir()))}.so"
        report = tcc("compile", self.path, "-o", path, "--name", "model", *flags).stderr
        return Library(path, "model"), report

    def error_of(self, library, x=None):
        x = self.x if x is None else x
        return relative_error(library(x)[0], reference(self.network, [x])[0])


@pytest.mark.parametrize("precision", ERRORS)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_stays_close_to_pytorch(name, precision, tmp_path):
    subject = Subject.named(name, tmp_path)
    flags = subject.flags() if precision == "int8" else ("--precision", precision)
    library, _ = subject.compile(*flags)
    least, most = ERRORS[precision]
    assert least < subject.error_of(library) < most
    assert least < subject.error_of(library, torch.randn_like(subject.x)) < most


def test_int8_gives_the_same_bits_with_any_instructions(tmp_path):
    subject = Subject.named("residual", tmp_path)
    saved = tmp_path / "int8.mlirbc"
    tcc("compile", subject.path, "-o", saved, *subject.flags())
    expected = subject.compile(*subject.flags())[0](subject.x)[0]
    for flags in (O0.flags, AVX2.flags, ("--cpu", "x86-64-v2")):
        assert torch.equal(compile_library(saved, *flags)(subject.x)[0], expected), flags


@pytest.mark.parametrize("precision", ERRORS)
def test_a_run_time_batch_has_one_copy_of_the_weights(precision, tmp_path):
    shapes = [{0: torch.export.Dim("batch")}]
    subject = Subject.named("residual", tmp_path, dynamic_shapes=shapes)
    library, _ = subject.compile(*subject.flags(precision))
    together = library(subject.samples[:11])[0]
    alone = torch.cat([library(x[None])[0] for x in subject.samples[:11]])
    assert relative_error(together, alone) < 1e-3
    assert subject.error_of(library, subject.samples[:11]) < ERRORS[precision][1]
    float_bytes = 4 * sum(weight.numel() for weight in subject.network.parameters())
    assert weights_bytes(library) < float_bytes * {"int8": 0.45, "bf16": 0.8}[precision]


def weights_bytes(library):
    return int(
        re.findall(r'"weights_bytes": *(\d+)', tcc("inspect", library.path, "--json").stdout)[0]
    )


def test_the_steps_of_a_recurrent_layer_share_their_weights(tmp_path):
    subject = Subject.named("recurrent", tmp_path)
    library, _ = subject.compile(*subject.flags())
    assert weights_bytes(library) < 2 * sum(w.numel() for w in subject.network.parameters())


@pytest.mark.parametrize("precision", ERRORS)
def test_the_report_gives_the_real_error(precision, tmp_path):
    subject = Subject.named("residual", tmp_path, batch=7)
    library, report = subject.compile(*subject.flags(precision))
    actual = torch.cat([library(x)[0] for x in subject.samples.split(7)])
    expected = reference(subject.network, [subject.samples])[0]
    rms, same = re.findall(r"output0: ([\d.]+)% RMS.* for (\d+) of 21", report)[0]
    assert float(rms) == pytest.approx(100 * relative_error(actual, expected), abs=0.011)
    assert int(same) == (actual.argmax(1) == expected.argmax(1)).sum()
    listed = [float(error) for error in re.findall(r"^  \S+ +([\d.]+)%$", report, re.MULTILINE)]
    assert len(listed) == 5 and listed == sorted(listed, reverse=True) and listed[-1] > 0


def test_layers_can_be_kept_in_f32(tmp_path):
    subject = Subject.named("residual", tmp_path)
    _, report = subject.compile(*subject.flags(), "--keep-float", "2", "--keep-float", "[6]")
    assert "2 of 5 layers in int8" in report and "by --keep-float: 2.0.0, 2.1.0, 6\n" in report

    library, report = subject.compile("--precision", "bf16", "--keep-float", "*")
    assert subject.error_of(library) < 1e-5 and "--precision changes nothing" in report
    flags = (*subject.flags(), "--keep-float", "fc")
    assert "'fc' matches no" in tcc_error("compile", subject.path, "-o", tmp_path / "a.so", *flags)


def test_a_layer_that_int8_would_damage_stays_in_f32(tmp_path):
    network = nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 16))
    # The signal is far smaller than a step of the input's range.
    network[0].bias.data -= 1000 * network[0].weight.data.sum(1)
    subject = Subject(tmp_path, network, 1000 + torch.randn(20, 32))
    library, report = subject.compile(*subject.flags())
    assert "1 of 2 layers in int8" in report and "for accuracy: 0\n" in report
    assert subject.error_of(library) < 0.02


def test_channels_of_very_different_sizes_keep_their_precision(tmp_path):
    network, sizes = nn.Linear(64, 16), torch.logspace(-2, 3, 64)
    network.weight.data /= sizes
    subject = Subject(tmp_path, network, torch.randn(50, 64) * sizes)
    library, report = subject.compile(*subject.flags())
    assert "1 of 1 layer in int8" in report and subject.error_of(library) < 0.03


def test_inputs_beyond_the_calibrated_range_are_clamped(tmp_path):
    subject = Subject(tmp_path, nn.Linear(32, 16), torch.rand(20, 32), batch=1)
    library, _ = subject.compile(*subject.flags())
    far, farther, infinite = (library(torch.full((1, 32), x))[0] for x in (5.0, 1e30, torch.inf))
    assert torch.equal(far, farther) and torch.equal(far, infinite)
    assert relative_error(far, reference(subject.network, [torch.ones(1, 32)])[0]) < 0.05


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_inputs_and_outputs_keep_their_types(dtype, tmp_path):
    network, x = nn.Linear(32, 16).to(dtype), torch.randn(8, 32)
    path = export(network, [x.to(dtype)], tmp_path / "model.pt2")
    np.save(tmp_path / "x.npy", x)
    library = compile_library(path, "--precision", "int8", "--calibration", tmp_path / "x.npy")
    actual, expected = library(x.to(dtype))[0], reference(network, [x.to(dtype)])[0]
    assert actual.dtype == dtype and relative_error(actual.float(), expected.float()) < 0.03


def test_a_folder_of_images_calibrates_with_the_image_options(tmp_path):
    demo = ROOT / "examples" / "demo"
    flags = ("--precision", "int8", "--calibration", demo / "images")
    plain, lowered = (
        tcc("predict", demo / "fashion.pt2", demo / "images", "--top", "1", "--json", *more)
        for more in ((), flags)
    )
    classes = [re.findall(r'"class": *(\d+)', done.stdout) for done in (plain, lowered)]
    assert len(classes[0]) == 10 and classes[0] == classes[1] and plain.stdout != lowered.stdout
    assert "10 calibration samples" in lowered.stderr
    scaled = tcc("compile", demo / "fashion.pt2", "-o", tmp_path / "a.so", *flags, "--std", "0.5")
    assert "10 calibration samples" in scaled.stderr and scaled.stderr != lowered.stderr


def test_calibration_data_of_no_use_is_refused(tmp_path):
    subject = Subject(tmp_path, nn.Conv2d(3, 32, 5), torch.randn(5, 3, 8, 8))
    output = tmp_path / "model.so"

    def refusal(path):
        flags = ("--precision", "int8", "--calibration", path)
        message = tcc_error("compile", subject.path, "-o", output, *flags)
        assert not output.exists()
        return message

    last = torch.arange(5).view(5, 1, 1, 1) == 4
    for array, cause in [
        (torch.zeros(0, 3, 8, 8), "calibration data is empty"),
        (torch.randn(5, 3, 8, 9), "samples.npy: .*shape 3x8x8, but the array is 5x3x8x9"),
        (torch.full((5, 3, 8, 8), 0.5), "samples.npy: .*is constant"),
        (subject.samples.masked_fill(last, torch.nan), "samples.npy: .*holds NaN"),
        (subject.samples.masked_fill(last, torch.inf), "samples.npy: .*an infinity"),
    ]:
        np.save(subject.calibration, array)
        assert re.search(cause, refusal(subject.calibration))

    (folder := tmp_path / "images").mkdir()
    assert "holds no JPEG or PNG" in refusal(folder)
    Image.new("RGB", (20, 20)).save(folder / "black.png")
    assert "is constant" in refusal(folder)
    assert "missing.npy" in refusal(tmp_path / "missing.npy")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--precision", "int4"], "must be f32, bf16 or int8"),
        (["--precision", "int8"], "needs --calibration"),
        (["--calibration", "x.npy"], "needs --precision"),
        (["--keep-float", "fc"], "needs --precision"),
        (["--precision", "bf16", "--train"], "--train needs --precision f32"),
    ],
)
def test_options_that_do_not_fit_are_usage_errors(flags, cause, tmp_path):
    assert cause in tcc_error("compile", "model.pt2", "-o", tmp_path / "a.so", *flags, status=2)
