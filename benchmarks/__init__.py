"""Speed and size, beside peers. Run `python -m benchmarks --help`."""
