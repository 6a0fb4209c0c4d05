"""The parts of a run. Each has `measure(run)`, which yields rows of JSON, and `tables(rows)`."""
