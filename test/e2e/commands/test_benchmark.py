"""The benchmark times only what is right, and reports it."""

from argparse import Namespace
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from benchmark import extents, prepare, report, training
from benchmark.artifacts import Case, PeerError, run_measured
from benchmark.measure import Result, Row, measure
from harness import ROOT, export, reference
from onnx_models import export_onnx


def test_a_runtime_is_timed_only_if_its_output_matches(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python-scripts"))
    monkeypatch.setattr(Case, "folder", tmp_path)
    network, x = torch.nn.Linear(8, 4), torch.randn(2, 8)
    export(network, [x], tmp_path / "model.pt2")
    (tmp_path / "model.pt2.json").write_text('{"seconds": 0, "peak_bytes": 0}')
    np.savez(tmp_path / "inputs.npz", x)
    artifacts = {"tcc": Case("linear", 2, [], recompile=False).tcc()}

    right, wrong = Row("linear", 2, 1), Row("linear", 2, 1)
    for row, scale in [(right, 1), (wrong, 1.001)]:
        np.savez(tmp_path / "expected.npz", scale * reference(network, [x])[0])
        measure(row, artifacts, rounds=2, seconds=0.01)
    assert right.results["tcc"].median_ms and right.results["tcc"].compile_s and right.peak_gflops
    assert wrong.results["tcc"].median_ms is None and "wrong result" in wrong.results["tcc"].failure


def test_int8_is_timed_beside_the_int8_of_onnx_runtime(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python-scripts"))
    monkeypatch.setattr(Case, "folder", tmp_path)
    network, x = torch.nn.Linear(32, 16), torch.randn(2, 32)
    export(network, [x], tmp_path / "model.pt2")
    export_onnx(network, [x], tmp_path / "model.onnx", dynamo=False)
    np.savez(tmp_path / "inputs.npz", x)
    np.savez(tmp_path / "expected.npz", reference(network, [x])[0])
    prepare.draw_calibration("linear", 2, tmp_path / "calibration.npz")
    prepare.quantize("linear", 2, tmp_path / "int8.onnx")
    for name in ("model.pt2", "model.onnx", "calibration.npz", "int8.onnx"):
        (tmp_path / f"{name}.json").write_text('{"seconds": 0, "peak_bytes": 0}')

    case, row = Case("linear", 2, [], recompile=False, precision="int8"), Row("linear", 2, 1)
    measure(row, {"tcc": case.tcc(), "onnxruntime": case.onnx()}, rounds=1, seconds=0.01)
    assert all(result.median_ms and 1e-4 < result.error < 0.2 for result in row.results.values())


def test_one_library_is_timed_at_several_sizes(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python-scripts"))
    monkeypatch.setattr(extents.OpenCase, "folder", tmp_path)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3), torch.nn.Conv2d(16, 4, 1))
    x, axes = torch.randn(1, 3, 16, 16), dict.fromkeys([2, 3], torch.export.Dim.DYNAMIC)
    export(network, [x], tmp_path / "model.pt2", dynamic_shapes=[axes])
    (tmp_path / "model.pt2.json").write_text('{"seconds": 0, "peak_bytes": 0}')
    case = extents.OpenCase("small@16", 1, [], recompile=False)
    arguments = Namespace(peers=[], threads=[1], rounds=1, seconds=0.01)

    small, large = rows = extents.run_case(case, [9, 40], arguments)
    assert all(row.results[peer].median_ms for row in rows for peer in ("dynamic", "static"))
    assert 0 < small.workspace_mb["dynamic"] < large.workspace_mb["dynamic"]
    assert "| small@16 |   40 |" in extents.markdown(rows, [])


def test_reports_show_ratios_and_failures():
    results = {"tcc": Result(median_ms=2), "onnxruntime": Result(median_ms=3)}
    results["iree"] = Result(failure="cannot compile")
    rows = [Row("a<b", 1, 1, gflop=0.1, peak_gflops=100, results=results)]
    text = report.markdown(rows, list(results))
    assert " 1.50 |" in text and " 50% |" in text and "iree, a<b, batch 1: cannot compile" in text
    labels = {node.text for node in ElementTree.fromstring(report.chart(rows, list(results)))}
    assert {"a<b", "1.50", "1.00"} <= labels


def test_training_is_timed_only_if_its_gradients_match(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python-scripts"))
    training.prepare(tmp_path, "mnist", 2, flags=[])
    row = training.Row("mnist", 2, 1)
    training.measure(row, tmp_path, ["tcc"], rounds=1, seconds=0.01)
    assert row.results["tcc"].step_ms > 0 and row.results["tcc"].growth_mb > 0

    expected = dict(np.load(tmp_path / "expected.npz"))
    np.savez(tmp_path / "expected.npz", **expected | {"gradients": 1.1 * expected["gradients"]})
    with pytest.raises(PeerError, match="gradients are off"):
        training.measure(row, tmp_path, ["tcc"], rounds=1, seconds=0.01)


def test_a_failed_command_is_reported_by_its_error():
    with pytest.raises(PeerError, match=r"^a:1: error: no such op$"):
        run_measured("sh", "-c", "printf 'a:1: error: no such op\\n  op\\n  ^\\n' >&2; exit 1")
