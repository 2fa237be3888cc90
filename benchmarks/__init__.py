"""voxsift beside its peers (`python -m benchmarks`), and on awkward inputs (`python -m benchmarks.wide`)."""
