"""Times loopproof beside its peers. `make bench` runs it."""
