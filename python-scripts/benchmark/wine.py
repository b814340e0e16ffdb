"""Builds and runs programs for Windows."""

import os
import subprocess
from pathlib import Path

MINGW = "x86_64-w64-mingw32-gcc"
_PREFIX = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tcc", "wine")
# Wine would offer to install .NET and a browser, and start a debugger after a crash.
_LEFT_OUT = "mscoree,mshtml,winedbg.exe"
_VARIABLES = (f"WINEPREFIX={_PREFIX}", "WINEDEBUG=-all", f"WINEDLLOVERRIDES={_LEFT_OUT}=")


def start_wine() -> tuple[str, ...]:
    """Returns the words that go before a program. Wine stops when it has idled for a minute."""
    _PREFIX.mkdir(parents=True, exist_ok=True)
    # Whichever process starts Wine's services leaves its pipes open in them.
    quiet = subprocess.DEVNULL
    for command in ("wineserver", "-p60"), ("wine", "cmd", "/c", "exit"):
        subprocess.run(["env", *_VARIABLES, *command], stdout=quiet, stderr=quiet, check=False)
    return ("env", *_VARIABLES, "LC_ALL=C.UTF-8", "wine")
