"""Compares tcc with other runtimes in one run. Start it with `tools/dev bench`."""
