# make bench, or make bench PARTS="point pingpong"

.PHONY: bench bench-programs

BENCH := $(patsubst bench/%.c,$(BUILD)/bench/%,$(wildcard bench/*.c))

$(BUILD)/bench/point: bench/point.c $(call objects,$(RUNTIME_CORE))
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $^ -lfiu -o $@

$(BUILD)/bench/diagnose: bench/diagnose.c $(call objects,$(RUNNER_CORE))
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(RUNNER_FLAGS) $^ $(RUNNER_LIBS) -o $@

$(BUILD)/bench/ucp_steps: bench/ucp_steps.c | $(BUILD)/ucx/done
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(UCX_INCLUDES) $< $(UCX_LIBS) -o $@

$(BUILD)/bench/pingpong $(BUILD)/bench/hit $(BUILD)/bench/loops: $(BUILD)/bench/%: bench/%.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) $(MPI_INCLUDES) $< $(MPI_LIBS) -o $@

# The same source and options as the instrumented UCX, without the patches.
$(BUILD)/ucx-plain/done: $(UCX_ORIGIN) $(PATCHES)/build-ucx.sh
	@echo "  UCX     building without the patches (about two minutes)"
	@mkdir -p $(@D) && $(call get_ucx,$(@D)/source)
	@$(PATCHES)/build-ucx.sh $(@D)/source $(@D)/stage
	@touch $@

bench-programs: test-programs $(BENCH) $(BUILD)/ucx-plain/done

bench:
	@packaging/packages.sh install build run test bench
	@$(MAKE) bench-programs
	@bench/bench.sh $(BUILD) $(PARTS)
