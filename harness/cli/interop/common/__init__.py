"""What the tests, the benchmark, the pins and the compatibility table share."""
