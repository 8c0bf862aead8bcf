"""Benchmarks: `make bench`. The method and the figures are in docs/benchmarks.md."""
