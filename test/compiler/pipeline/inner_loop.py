"""inner_loop.py ASSEMBLY INSTRUCTION CPU LEAST

Fails unless the block with the most of an instruction spills nothing, and llvm-mca expects the CPU
to run at least so many of them in a cycle.
"""

import re
import subprocess
import sys
from pathlib import Path

path, instruction, cpu, least = sys.argv[1:]


def count_in(block):
    return len(re.findall(rf"^\t{instruction}\t", block, re.MULTILINE))


blocks = re.split(r"^\S.*$|^\tb\..*$|^\tcbn?z.*$", Path(path).read_text(), flags=re.MULTILINE)
loop = max(blocks, key=count_in)
command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=100"]
report = subprocess.check_output(command, input=loop, text=True)
rate = 100 * count_in(loop) / int(re.search(r"Total Cycles: +(\d+)", report)[1])
print(f"{rate:.2f} {instruction} a cycle on {cpu}")
assert "[sp" not in loop and rate >= float(least), loop
