"""Runs clang-tidy in parallel, skipping each file that has passed with the same content.

A file's key covers its command, its content and that of the project's headers that it includes,
but not the path of the checkout.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
INCLUDE_FOLDERS = (ROOT, ROOT / "runtime" / "include", BUILD / "generated")
TIDY = "clang-tidy-22"


@functools.cache
def text_of(path: Path) -> str:
    return path.read_text(errors="replace").replace(str(ROOT), "")


def with_includes(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text_of(file), re.MULTILINE):
            candidates = (folder / name for folder in (file.parent, *INCLUDE_FOLDERS))
            found = next((path.resolve() for path in candidates if path.is_file()), None)
            if found and found not in files:
                files.append(found)
    return files


def key_of(source: Path, command: str, version: str) -> str:
    settings = [path for folder in source.parents if (path := folder / ".clang-tidy").exists()]
    texts = [text_of(file) for file in (*settings, *with_includes(source))]
    parts = [version, command.replace(str(ROOT), ""), *texts]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def check(source: Path, stamp: Path) -> bool:
    done = subprocess.run(
        [TIDY, "--quiet", "-p", BUILD, source], capture_output=True, text=True, check=False
    )
    if done.returncode:
        print(done.stdout + done.stderr, flush=True)
    else:
        stamp.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    sources = [path.resolve() for path in arguments.files]
    stamps = {
        s: arguments.cache / key_of(s, commands[s], version) for s in sources if s in commands
    }
    stale = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    jobs = int(os.environ.get("TCC_JOBS", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        failed = list(pool.map(check, stale, stale.values())).count(False)

    for source in sorted(set(sources) - set(stamps)):
        print(f"not part of the build, so it cannot be checked: {source.relative_to(ROOT)}")
        failed += 1
    print(f"{len(stamps)} files: {len(stamps) - len(stale)} unchanged, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
