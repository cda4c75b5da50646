# make            build into build/
# make run        install what is missing, build, and run the main job (NP=224)
# make test       the same set-up, then the tests
# make test-full  also other UCX releases, verbs, several hosts, Slurm and packages
# make jobs       the built-in jobs for another MPI too (MPICC=its mpicc)
# make applications  real applications, and the bugs that chaos finds in them
# make guest      a shell in the Soft-RoCE guest
# make lint, bench, soak, fuzz, results, docs, install, dist, deb, clean

VERSION := 0.4.1
BUILD   := build
LIBDIR  := $(BUILD)/lib/chaos
CHAOS   := $(BUILD)/bin/chaos
NP      ?= 224
MPICC   ?= mpicc
ARCH    := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),x86_64,generic)
CFLAGS  ?= -O2 -g

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all
.PHONY: all jobs run setup clean check-packages FORCE

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DCHAOS_VERSION='"$(VERSION)"' -I. -Iinjector/include
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMPILE   = $(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -MMD -MP

# -show is the one option that Open MPI and MPICH share. The run path is left
# out, so that the built-in jobs follow the mpirun on PATH.
MPI_WORDS    = $(eval MPI_WORDS := $$(shell $(MPICC) -show))$(MPI_WORDS)
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(MPI_WORDS)))
MPI_LIBS     = $(filter -L% -l%,$(MPI_WORDS)) $(patsubst -L%,-Wl$(COMMA)-rpath-link=%,$(filter -L%,$(MPI_WORDS)))
COMMA       := ,
# The instrumented UCX's headers and libraries, or else the system's.
UCX_INCLUDES = -isystem $(UCX_STAGE)/include
UCX_LIBS     = -L$(UCX_STAGE)/lib -Wl,-rpath-link,$(UCX_STAGE)/lib $(filter-out -l%,$(MPI_LIBS)) -lucp -lucs
LIBRARY_FLAGS  := -fPIC -fvisibility=hidden
FOR_MPICH      := $(shell command -v $(MPICC) >/dev/null && ! $(MPICC) --showme:version >/dev/null 2>&1 && echo yes)
# An error handler of a C++ program may throw through the wrappers.
INJECTOR_FLAGS  = $(LIBRARY_FLAGS) -fno-plt -ftls-model=initial-exec -fexceptions $(UCX_INCLUDES) $(MPI_INCLUDES)
TAIL_CALLS     := -O2 -fno-sanitize=all
RUNNER_FLAGS    = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
RUNNER_LIBS    := -ljansson -ldw -lelf -lm -lglib-2.0 -liberty $(if $(filter x86_64,$(ARCH)),-lZydis)

include injector/patches/sources.mk

sources = $(filter-out %_test.c %_fuzz.c,$(wildcard $(1)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CATALOGUE := $(call sources,faults/*.c)
RUNNER    := $(call sources,runner/*/*.c arch/$(ARCH)/*.c) mpi-jobs/jobs.c $(CATALOGUE)
MACHINE   := $(wildcard arch/$(ARCH)/machine.c arch/$(ARCH)/stepping.c)
INJECTOR  := $(call sources,injector/*/*.c) $(MACHINE) $(CATALOGUE)
# One wrapper serves all of OpenSHMEM's typed calls, which rests on how x86-64 passes values.
INJECTOR  := $(filter-out $(if $(filter generic,$(ARCH)),injector/shmem/wrappers.c),$(INJECTOR))
# The built-in jobs are all that depends on the ABI of an MPI.
JOB_DIR   := libexec/chaos$(if $(FOR_MPICH),/mpich)
JOBS      := $(patsubst mpi-jobs/%.c,$(BUILD)/$(JOB_DIR)/%,\
                 $(filter-out mpi-jobs/jobs.c,$(wildcard mpi-jobs/*.c)))
SCENARIOS := $(patsubst faults/%,$(BUILD)/share/chaos/%,$(wildcard faults/scenarios/*))

all: $(CHAOS) $(LIBDIR)/libchaos.so $(JOBS) $(SCENARIOS) $(BUILD)/ucx/release $(BUILD)/openmpi/done

jobs: $(JOBS)

check-packages:
	@[ '$(CHECK_PACKAGES)' = no ] || packaging/packages.sh check build

setup:
	@packaging/packages.sh install build run

run: setup
	@$(MAKE) all
	$(CHAOS) run --fault dup_ats --np $(NP) $(if $(UCX_SRC),--ucx instrumented) --expect crash --out $(BUILD)/results

$(BUILD)/obj/%.o: %.c | check-packages
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(COMPILE) $(OBJECT_FLAGS) -c $< -o $@

# These print VERSION.
$(call objects,runner/commands/main.c runner/report/sarif.c): GNUmakefile

$(BUILD)/obj/runner/%.o: OBJECT_FLAGS = $(RUNNER_FLAGS)
$(BUILD)/obj/arch/%.o: OBJECT_FLAGS = $(LIBRARY_FLAGS) $(RUNNER_FLAGS)
$(BUILD)/obj/faults/%.o: OBJECT_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/obj/injector/%.o: OBJECT_FLAGS = $(INJECTOR_FLAGS)
$(BUILD)/obj/injector/mpi/lookup.o $(BUILD)/obj/injector/shmem/wrappers.o: OBJECT_FLAGS = $(INJECTOR_FLAGS) $(TAIL_CALLS)
$(call objects,$(wildcard injector/ucx/*.c injector/process/*.c injector/program/*.c injector/shmem/*.c)): | $(BUILD)/ucx/done

$(CHAOS): $(call objects,$(RUNNER))
	@mkdir -p $(@D)
	@echo "  LINK    $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(RUNNER_LIBS) -o $@

$(LIBDIR)/libchaos.so: $(call objects,$(INJECTOR))
	@mkdir -p $(@D)
	@echo "  LINK    $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -Wl,-Bsymbolic $^ -lfiu -static-libgcc -o $@

$(BUILD)/$(JOB_DIR)/ucp_%: mpi-jobs/ucp_%.c | $(BUILD)/ucx/done
	@mkdir -p $(@D) $(BUILD)/obj/$(JOB_DIR)
	@echo "  CC      $<"
	@$(COMPILE) -MF $(BUILD)/obj/$(JOB_DIR)/$(@F).d $(UCX_INCLUDES) $(MPI_INCLUDES) $< $(UCX_LIBS) -o $@

$(BUILD)/$(JOB_DIR)/%: mpi-jobs/%.c | check-packages
	@mkdir -p $(@D) $(BUILD)/obj/$(JOB_DIR)
	@echo "  CC      $<"
	@$(COMPILE) -MF $(BUILD)/obj/$(JOB_DIR)/$(@F).d $(MPI_INCLUDES) $< $(MPI_LIBS) -pthread -o $@

$(BUILD)/share/chaos/%: faults/%
	@install -D -m 644 $< $@

include packaging/install.mk bats/tests.mk bats/full/full.mk bench/bench.mk applications/applications.mk

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/$(JOB_DIR)/*.d)
