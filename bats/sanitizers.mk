# The same code under ASan with UBSan, TSan and libFuzzer.

.PHONY: fuzz

ASAN := -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g
FUZZ_SECONDS ?= 300
FUZZERS := $(BUILD)/fuzz/schedule $(BUILD)/fuzz/records

# $(call objects_in,FOLDER,SOURCES)
objects_in = $(patsubst %.c,$(BUILD)/$(1)/obj/%.o,$(2))

$(BUILD)/asan/obj/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(ASAN) $(OBJECT_FLAGS) -MMD -MP -c $< -o $@
$(BUILD)/asan/obj/runner/%.o: OBJECT_FLAGS = $(RUNNER_FLAGS)
$(BUILD)/asan/obj/arch/%.o: OBJECT_FLAGS = $(LIBRARY_FLAGS) $(RUNNER_FLAGS)
$(BUILD)/asan/obj/faults/%.o: OBJECT_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/asan/obj/injector/%.o: OBJECT_FLAGS = $(INJECTOR_FLAGS)
$(BUILD)/asan/obj/injector/mpi/lookup.o $(BUILD)/asan/obj/injector/shmem/wrappers.o: OBJECT_FLAGS = $(INJECTOR_FLAGS) $(TAIL_CALLS)
$(call objects_in,asan,$(wildcard injector/ucx/*.c injector/process/*.c injector/program/*.c injector/shmem/*.c)): | $(BUILD)/ucx/done

$(BUILD)/asan/runner.a: $(call objects_in,asan,$(RUNNER_CORE))
	@rm -f $@ && $(AR) qcs $@ $^

# A whole tree, which borrows all that is not ours from the plain build.
$(BUILD)/asan/bin/chaos: $(call objects_in,asan,$(RUNNER)) $(BUILD)/asan/lib/chaos/libchaos.so
	@mkdir -p $(@D)
	@ln -sfn ../libexec ../share $(BUILD)/asan
	@ln -sfn ../../../lib/chaos/ucx ../../../lib/chaos/openmpi $(BUILD)/asan/lib/chaos
	@$(CC) $(ASAN) $(filter %.o,$^) $(RUNNER_LIBS) -o $@

# ASan makes the folder of its log before instrumented code can run, so mkdir is not wrapped here.
$(BUILD)/asan/lib/chaos/libchaos.so: $(call objects_in,asan,$(INJECTOR))
	@mkdir -p $(@D)
	@echo '{ local: mkdir; };' >$@.map
	@$(CC) $(ASAN) -shared -Wl,-Bsymbolic,--version-script=$@.map $^ -lfiu -o $@

$(BUILD)/unit/%: %.c $(BUILD)/asan/runner.a
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(ASAN) $(RUNNER_FLAGS) $^ -lcmocka $(RUNNER_LIBS) -o $@

# gcc's TSan knows no fences, and the runtime has one only on its way to a crash.
$(BUILD)/unit/injector/%: injector/%.c $(RUNTIME_CORE) $(wildcard injector/runtime/*.h protocol/*.h)
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -fsanitize=thread -Wno-tsan -O1 -g $(UCX_INCLUDES) $(filter-out $(FAKED),$(filter %.c,$^)) -lcmocka -lfiu -o $@
$(BUILD)/unit/injector/modules/modules_test: injector/abi/state.c $(wildcard injector/mpi/*.h injector/modules/*.h) \
    $(patsubst %,injector/mpi/%.c,operation buffer extents held epochs orphans channel) \
    $(patsubst %,injector/modules/%.c,audit_buffers audit_leftovers audit_partitions \
        late_data late_put late_probe late_completion unbuffered_send)
$(BUILD)/unit/injector/modules/modules_test: FAKED = injector/runtime/device.c
$(BUILD)/unit/injector/ucx/wire_test: injector/ucx/wire.c
$(BUILD)/unit/injector/ucx/link_test: injector/ucx/link.c injector/ucx/gate.c | $(BUILD)/ucx/done

$(BUILD)/fuzz/obj/%.o: %.c
	@mkdir -p $(@D)
	@clang $(LANGUAGE) $(ASAN) $(RUNNER_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/fuzz/schedule: $(BUILD)/fuzz/obj/runner/parse/schedule_fuzz.o
$(BUILD)/fuzz/records: $(BUILD)/fuzz/obj/runner/diagnose/records_fuzz.o
$(FUZZERS): $(call objects_in,fuzz,$(CATALOGUE) $(addprefix runner/watch/,snapshot.c records.c records_v1.c) runner/compare/lines.c \
		$(call sources,runner/base/*.c runner/model/*.c runner/parse/*.c runner/diagnose/*.c))
	@clang $(ASAN) -fsanitize=fuzzer $^ $(RUNNER_LIBS) -o $@

fuzz:
	@packaging/packages.sh install build test
	@$(MAKE) $(FUZZERS)
	bats/fuzz.sh schedule $(BUILD)/fuzz/schedule-corpus -max_total_time=$(FUZZ_SECONDS)
	bats/fuzz.sh records $(BUILD)/fuzz/records-corpus -max_total_time=$(FUZZ_SECONDS)

-include $(wildcard $(foreach folder,asan fuzz,$(BUILD)/$(folder)/obj/*/*.d $(BUILD)/$(folder)/obj/*/*/*.d))
