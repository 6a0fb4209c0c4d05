"""What is said in the benchmarks."""
