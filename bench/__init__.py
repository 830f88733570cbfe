"""tdsl beside its peers. `bench/run` starts it."""
