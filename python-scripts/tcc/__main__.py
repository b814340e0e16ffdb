"""The `tcc` command."""

import os
import sys

from tcc._native import COMPILER


def main() -> None:
    os.execv(COMPILER, ["tcc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
