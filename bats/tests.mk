# Tests, linters and fuzzers.

.PHONY: test test-full test-programs lint format fuzz soak

PROGRAMS := $(patsubst bats/programs/%.c,$(BUILD)/test/%,$(wildcard bats/programs/*.c)) \
            $(BUILD)/test/fortran_hang

$(BUILD)/test/%: bats/programs/%.c bats/programs/cases.h
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g $(MPI_INCLUDES) $< $(MPI_LIBS) -lfiu -pthread -o $@

$(BUILD)/test/%: bats/programs/%.f90
	@mkdir -p $(@D)
	@mpifort -g $< -o $@

# Each unit test links the code that it tests, built again under a sanitizer.
ASAN := -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g
TSAN := -fsanitize=thread -O1 -g
RUNTIME_CORE := $(call sources,injector/runtime/*.c) injector/ucx/pointer_map.c $(CATALOGUE)
UNITS := $(patsubst %.c,$(BUILD)/unit/%,$(wildcard runner/*/*_test.c faults/*_test.c injector/*/*_test.c))

$(BUILD)/asan/obj/%.o: %.c | $(BUILD)/ucx/done
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) $(ASAN) -MMD -MP -fPIC -fvisibility=hidden \
	    $(MPI_INCLUDES) $(UCX_INCLUDES) -c $< -o $@
asan_objects = $(patsubst %.c,$(BUILD)/asan/obj/%.o,$(1))

$(BUILD)/asan/runner.a: $(call asan_objects,$(filter-out runner/commands/%,$(RUNNER)))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/unit/injector/%: injector/%.c $(RUNTIME_CORE) $(wildcard injector/runtime/*.h protocol/*.h)
	@mkdir -p $(@D)
	@echo "  TEST    $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(TSAN) -Wno-tsan $(filter %.c,$^) -lcmocka -lfiu -o $@

$(BUILD)/unit/%: %.c $(BUILD)/asan/runner.a
	@mkdir -p $(@D)
	@echo "  TEST    $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(ASAN) $^ -lcmocka $(RUNNER_LIBS) -o $@

# A second tree with the command and the injector under ASan and UBSan.
$(BUILD)/asan/bin/chaos: $(call asan_objects,$(RUNNER))
	@mkdir -p $(@D)
	@$(CC) $(ASAN) $^ $(RUNNER_LIBS) -o $@

$(BUILD)/asan/lib/chaos/libchaos.so: $(call asan_objects,$(INJECTOR))
	@mkdir -p $(@D)
	@$(CC) $(ASAN) -shared -Wl,-Bsymbolic $^ -lfiu -o $@
	@ln -sfn ../../../lib/chaos/ucx ../../../lib/chaos/openmpi $(@D)
	@ln -sfn ../libexec ../share $(BUILD)/asan

test-programs: all $(PROGRAMS) $(UNITS)

test:
	@packaging/packages.sh install build run test
	@$(MAKE) test-programs
	@bats/run-tests.sh $(UNITS) $(sort $(wildcard bats/*.bats))

test-full:
	@packaging/packages.sh install build run test full
	@$(MAKE) test-programs $(BUILD)/asan/bin/chaos $(BUILD)/asan/lib/chaos/libchaos.so
	@bats/run-tests.sh $(UNITS) $(sort $(wildcard bats/*.bats)) $(sort $(wildcard bats/full/*.bats))

soak: test-programs
	bats/soak.sh

C_FILES := $(wildcard $(foreach dir,faults protocol injector/* runner/* mpi-jobs bats/programs bench,$(dir)/*.[ch]))
SCRIPTS := .ci/run $(wildcard */*.sh */*/*.sh */*.bash */*.bats */*/*.bats mpi-jobs/*/*.sbatch)

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) | $(BUILD)/ucx/done
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(MPI_INCLUDES) $(UCX_INCLUDES) >$@.log 2>&1 || \
	    { grep -v 'warnings generated' $@.log; exit 1; }
	@touch $@

lint:
	@packaging/packages.sh install build test lint
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)
	@echo clang-tidy
	@$(MAKE) -k $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

format:
	@clang-format -i $(C_FILES)

FUZZ_SECONDS ?= 60
FUZZERS := $(patsubst %.c,$(BUILD)/fuzz/%,$(wildcard runner/*/*_fuzz.c))

$(BUILD)/fuzz/%: %.c $(RUNNER)
	@mkdir -p $(@D)
	@clang $(LANGUAGE) $(ASAN) -fsanitize=fuzzer $< $(filter-out runner/commands/%,$(RUNNER)) $(RUNNER_LIBS) -o $@

fuzz:
	@packaging/packages.sh install build fuzz
	@$(MAKE) $(FUZZERS)
	@set -e; for fuzzer in $(FUZZERS); do mkdir -p $$fuzzer.corpus; \
	    $$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -artifact_prefix=$$fuzzer. \
	        $$fuzzer.corpus faults/scenarios bats/formats/1/run 2>&1 | tail -n 20; \
	    [ -z "$$(ls $$fuzzer.crash-* $$fuzzer.leak-* $$fuzzer.timeout-* 2>/dev/null)" ]; done

-include $(wildcard $(BUILD)/asan/obj/*/*.d $(BUILD)/asan/obj/*/*/*.d)
