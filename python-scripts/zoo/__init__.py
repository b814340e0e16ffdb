"""Networks for the tests and the benchmark."""
