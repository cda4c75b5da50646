# make applications              installs real applications, and shows each of their bugs again
# make applications SWEEPS=all   also sweeps them; or name some, as in SWEEPS="lammps_neb dolfinx"

.PHONY: applications

APPLICATIONS := $(BUILD)/applications
DRIVERS      := $(wildcard applications/drivers/*.c)

$(APPLICATIONS)/mpich/installed: PACKAGES = superlu_dist=9.2 petsc=3.26 'libpnetcdf=1.14=mpi_mpich*' 'hdf5=2.2=mpi_mpich*'
$(APPLICATIONS)/openmpi/installed: PACKAGES = ucc=1.8 'lammps=2025.07.22=cpu*mpi_openmpi*'
$(APPLICATIONS)/%/installed:
	@mkdir -p $(APPLICATIONS)
	@echo "  STACK   $*"
	@flock $(APPLICATIONS) bats/full/stacks.sh $*-5.0+ucx-1.22 $(@D) $(PACKAGES)
	@touch $@

# The drivers need the applications' headers, so clang-tidy sees them here and not in `make lint`.
applications:
	@packaging/packages.sh install build run test lint applications
	@$(MAKE) all $(APPLICATIONS)/mpich/installed $(APPLICATIONS)/openmpi/installed
	@clang-tidy --quiet $(DRIVERS) -- $(LANGUAGE) $(MPI_INCLUDES) -isystem /usr/include/trilinos \
	    -isystem /usr/include/hdf5/openmpi 2>/dev/null
	@bats/run-tests.sh --alone applications/bugs.bats
	@$(if $(SWEEPS),applications/sweep.sh $(APPLICATIONS)/sweeps $(SWEEPS))
