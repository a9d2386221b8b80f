"""Benchmarks. Each module has a `run(bench)`, and measures Equitok beside a peer in the same run."""
