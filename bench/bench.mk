.PHONY: bench

bench: test-programs
	bench/bench.sh $(BUILD)
