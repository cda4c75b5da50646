# Tests and linters.

.PHONY: test test-programs lint format soak

TEST_DIR := $(BUILD)/test
PROGRAMS := $(patsubst bats/programs/%.c,$(TEST_DIR)/%,$(wildcard bats/programs/*.c)) \
            $(addprefix $(TEST_DIR)/,fortran_hang fortran_assumes fortran_files cxx_hang cxx_rounds cxx_throws)

$(TEST_DIR)/%: bats/programs/%.c bats/programs/cases.h
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -g $(MPI_INCLUDES) $< $(MPI_LIBS) $(PROGRAM_LIBS) -lfiu -pthread -o $@
$(TEST_DIR)/memory_errors: PROGRAM_LIBS = -fsanitize=address -Wno-use-after-free
$(TEST_DIR)/corners: PROGRAM_LIBS = -O2
$(TEST_DIR)/shmem: PROGRAM_LIBS = -loshmem
UCX_PROGRAMS := $(addprefix $(TEST_DIR)/,innocent two_workers own_rcache ucp_misuse)
$(UCX_PROGRAMS): PROGRAM_LIBS = $(UCX_INCLUDES) $(UCX_LIBS)
$(UCX_PROGRAMS): | $(BUILD)/ucx/done
$(TEST_DIR)/loads_mpi: MPI_LIBS =

$(TEST_DIR)/%: bats/programs/%.cc
	@mkdir -p $(@D)
	@$(CXX) -Wall -Wextra -Werror -O1 -g $(MPI_INCLUDES) $< $(MPI_LIBS) -o $@

$(TEST_DIR)/%: bats/programs/%.f90
	@mkdir -p $(@D)
	@mpifort -g -J $(@D) $< -o $@

RUNTIME_CORE := $(call sources,injector/runtime/*.c) $(MACHINE) $(CATALOGUE)
RUNNER_CORE  := $(filter-out runner/commands/%,$(RUNNER))
UNITS := $(patsubst %.c,$(BUILD)/unit/%,$(wildcard runner/*/*_test.c arch/$(ARCH)/*_test.c faults/*_test.c injector/*/*_test.c))

include bats/sanitizers.mk

# 224 ranks would starve a neighbour. The longest of the others starts first.
LONE_TESTS := bats/scale.bats
TESTS = bats/sweep.bats $(filter-out bats/sweep.bats $(LONE_TESTS),$(sort $(wildcard bats/*.bats))) $(UNITS)

test-programs: all $(PROGRAMS) $(UNITS) $(FUZZERS) $(BUILD)/asan/bin/chaos

test:
	@packaging/packages.sh install build run test
	@$(MAKE) test-programs
	@TEST_TAGS='!long' bats/run-tests.sh $(TESTS) --alone $(LONE_TESTS)

soak: soak-stacks
	@$(MAKE) lint TIDY_STATES=225000 TIDY_DIR=$(BUILD)/tidy-deep
	bats/soak.sh

C_FILES := $(wildcard $(foreach dir,arch arch/* faults protocol injector/* runner/* mpi-jobs bats/programs bench docs/examples,$(dir)/*.[ch]))
SCRIPTS := .ci/run $(filter-out $(BUILD)/%,$(wildcard $(foreach type,sh bash bats sbatch,*/*.$(type) */*/*.$(type))))

# How many states the analyser follows in one function. Its own limit, which `make soak` uses, takes three times as long.
TIDY_STATES := 45000
TIDY_DIR    := $(BUILD)/tidy

$(TIDY_DIR)/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) | $(BUILD)/ucx/done
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(RUNNER_FLAGS) $(MPI_INCLUDES) $(UCX_INCLUDES) \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STATES) >$@.log 2>&1 || \
	    { grep -v 'warnings generated' $@.log; exit 1; }
	@touch $@

lint:
	@packaging/packages.sh install build test lint
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES) $(DRIVERS)
	@echo shellcheck; shellcheck -x $(SCRIPTS)
	@echo checks that cannot fail; bats/lint-checks.sh $(filter %.bats,$(SCRIPTS))
	@$(MAKE) all
	@echo circles; bats/lint-circles.sh files $(call objects,$(RUNNER))
	@bats/lint-circles.sh files $(call objects,$(INJECTOR))
	@bats/lint-circles.sh folders $(call objects,$(INJECTOR))
	@echo clang-tidy
	@$(MAKE) -k $(patsubst %.c,$(TIDY_DIR)/%.ok,$(filter %.c,$(C_FILES)))

format:
	@clang-format -i $(C_FILES) $(DRIVERS)
