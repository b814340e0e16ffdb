"""How fast this machine can read memory, which bounds how fast a decoder generates."""

import ctypes
import functools
import mmap
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmark.races.turns import Job, seconds_of

BYTES = 512 << 20
# A core fetches several places at once faster than one.
STREAMS = (1, 2, 4, 8)

_SOURCE = """
typedef long Line __attribute__((vector_size(64)));
long read_all(const Line *data, long bytes, long streams) {
  Line sum = {0};
  long length = bytes / 64 / streams - 9;
  for (long i = 0; i < length; ++i)
    for (long stream = 0; stream < streams; ++stream)
      sum ^= data[stream * length + i];
  return __builtin_reduce_xor(sum);
}
"""


def jobs(threads: int) -> dict[str, Job]:
    """Each reads `BYTES` of huge pages in its own way."""
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        command = ["clang-22", "-O2", "-march=native", "-shared", "-xc", "-", "-o", library.name]
        subprocess.run(command, input=_SOURCE, text=True, check=True)
        read_all = ctypes.CDLL(library.name).read_all
    read_all.argtypes = ctypes.c_void_p, ctypes.c_long, ctypes.c_long
    memory = mmap.mmap(-1, BYTES, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    memory.madvise(mmap.MADV_HUGEPAGE)
    (data := np.frombuffer(memory, np.uint8)).fill(1)
    parts = np.array_split(data.reshape(-1, 64), threads)
    pool = ThreadPoolExecutor(threads)

    def read(streams: int) -> None:
        list(pool.map(lambda part: read_all(part.ctypes.data, part.nbytes, streams), parts))

    return {f"{n} streams": functools.partial(seconds_of, read, n) for n in STREAMS}
