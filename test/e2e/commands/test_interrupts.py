"""An interrupted compilation leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import ROOT, TCC

MODEL = ROOT / "examples" / "demo" / "fashion.pt2"


def await_true(condition):
    """The suite's timeout ends a wait that fails."""
    while not (result := condition()):
        time.sleep(0.001)
    return result


def start(command, folder, **options):
    def restore_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(ROOT / "python-scripts")}
    return subprocess.Popen(
        command, cwd=folder, env=environment, preexec_fn=restore_ctrl_c, text=True, **options
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_command(tmp_path, number):
    # bench compiles into a temporary folder, and then goes on for as long as it takes us.
    command = [TCC, "bench", MODEL, "--runs=1000000"]
    with start(command, tmp_path, stderr=subprocess.PIPE) as process:
        await_true(lambda: any(tmp_path.iterdir()) or process.poll() is not None)
        process.send_signal(number)
        assert process.communicate()[1] == ""
    assert process.returncode == -number and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.killpg)],
)
def test_python(tmp_path, number, send):
    # Python stalls just after it has started the compiler, so that the signal is never late.
    code = """if True:
        import os, sys, tcc, time
        from tcc import _scratch

        def stall(pid):
            print(pid, flush=True)
            time.sleep(1000)

        _scratch._allow_our_cpus = stall
        try:
            tcc.compile(sys.argv[1])
        except KeyboardInterrupt:
            print(os.listdir())"""
    command = [sys.executable, "-c", code, MODEL]
    with start(command, tmp_path, stdout=subprocess.PIPE, start_new_session=True) as process:
        compiler = Path("/proc", process.stdout.readline().strip(), "exe")
        assert any(tmp_path.iterdir())
        send(process.pid, number)
        assert process.communicate()[0] == ("[]\n" if number == signal.SIGINT else "")
    await_true(lambda: not any(tmp_path.iterdir()) and not compiler.exists())


def test_python_installs_no_handler():
    code = """if True:
        import re, sys, tcc
        def caught():
            mask = re.search(r"SigCgt:\\s*(\\w+)", open("/proc/self/status").read())[1]
            return int(mask, 16) & 0x7FFFFFFF  # glibc has the next two for its threads.
        before = caught()
        tcc.compile(sys.argv[1], O0=True)
        sys.exit(caught() != before)"""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python-scripts")}
    subprocess.run([sys.executable, "-c", code, MODEL], env=environment, check=True)
