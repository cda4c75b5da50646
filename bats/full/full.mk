# The suites that take long or need more than this machine's own MPI, and what they run on.

.PHONY: test-full soak-stacks test-verbs full-setup guest mpich-programs generic-build

STACKS  := openmpi-4.1+ucx-1.15 openmpi-5.0+ucx-1.18 openmpi-5.0+ucx-1.22 mpich-5.0+ucx-1.22
TOO_OLD := openmpi-4.1+ucx-1.12
MPICH   := $(BUILD)/stacks/$(filter mpich%,$(STACKS))
GUEST   := $(BUILD)/guest
# The suites of one host again, on the other stacks. Their long tests are left to `make soak`, and so
# are the suites that test the runner more than the stack.
REPEATED_TESTS := $(patsubst %,bats/%.bats:openmpi-5.0+ucx-1.22,freedoms waits trust places models verdicts corners sites memory machine) \
                  $(patsubst %,bats/%.bats:mpich-5.0+ucx-1.22,memory machine corners sites)
SOAKED_TESTS   := $(patsubst %,bats/%.bats:openmpi-5.0+ucx-1.22,suites rounds files oracles recovery)
STACK_TESTS := $(patsubst %,bats/full/%.bats,long_sweeps races reported bare python libraries own_ucx generic) \
               $(patsubst %,bats/full/stack.bats:%,debian $(STACKS)) \
               $(patsubst %,bats/full/%.bats:openmpi-5.0+ucx-1.22,reported bare inner today mpi4) \
               bats/full/inner.bats:openmpi-5.0+ucx-1.18 bats/full/mpi4.bats:mpich-5.0+ucx-1.22 \
               $(addsuffix :!long,$(REPEATED_TESTS))
# These spend much of their time on one core or waiting, so they start early, beside the others.
SLOW_TESTS := $(patsubst %,bats/full/%.bats,package hosts search foreign)
LONE_FULL_TESTS := bats/full/keys.bats:guest bats/full/verbs.bats:guest:!long bats/full/slurm.bats

# micromamba locks its cache, so these go one at a time.
$(BUILD)/stacks/%/installed:
	@mkdir -p $(BUILD)/stacks
	@echo "  STACK   $*"
	@flock $(BUILD)/stacks bats/full/stacks.sh $* $(@D)
	@touch $@

mpich-programs: all $(MPICH)/installed
	@MPICH_CC=$(CC) $(MAKE) -s MPICC=$(abspath $(MPICH))/bin/mpicc TEST_DIR=$(BUILD)/test-mpich \
	    jobs $(addprefix $(BUILD)/test-mpich/,hangs races sites corners matrix types windows buffers watched production layered shared_window cxx_throws)

generic-build:
	@$(MAKE) -s BUILD=$(BUILD)/generic ARCH=generic INSTRUMENT=no CFLAGS=-O0 all >/dev/null

$(GUEST)/vmlinuz: bats/full/guest-image.sh bats/full/guest-init.sh
	@echo "  GUEST   $(GUEST)"
	@bats/full/guest-image.sh $(GUEST)

full-setup:
	@[ "$$(id -u)" = 0 ] || { echo "These suites make namespaces and mounts, so they need root." >&2; exit 1; }
	@packaging/packages.sh install build run test guest cluster
	@$(MAKE) test-programs $(GUEST)/vmlinuz mpich-programs generic-build \
	    $(patsubst %,$(BUILD)/stacks/%/installed,$(STACKS) $(TOO_OLD))

test-full: full-setup
	@bats/run-tests.sh $(SLOW_TESTS) $(TESTS) $(STACK_TESTS) --alone $(LONE_TESTS) $(LONE_FULL_TESTS)

soak-stacks: full-setup
	@bats/run-tests.sh $(SOAKED_TESTS) $(addsuffix :long,$(REPEATED_TESTS)) --alone bats/full/verbs.bats:guest:long

test-verbs:
	@packaging/packages.sh install build run test guest
	@$(MAKE) test-programs $(GUEST)/vmlinuz
	@TEST_TAGS='!conda' bats/run-tests.sh --alone bats/full/verbs.bats:guest

guest:
	@packaging/packages.sh install build run guest
	@$(MAKE) all $(GUEST)/vmlinuz
	PATH='$(abspath $(BUILD))/bin':$$PATH GUEST_SECONDS=28800 bats/full/guest.sh $(GUEST) $(GUEST)/work bash
