"""The benchmarks behind benches/run."""
