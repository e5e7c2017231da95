"""Benchmarks: each module whose name ends in _speed or _quality is a suite with `run(data)`."""
