"""`python -m benchmarks`: the headline figures, ours and the peers' in turn."""

from benchmarks import floods, peers, scale

for benchmark in (peers, floods, scale):
    benchmark.main()
