#!/usr/bin/env bash
# The Debian packages that each task needs: packages.sh check|install SET...
# `check` names those that are missing; `install` installs them.
set -euo pipefail

declare -A sets=(
    [build]='gcc g++ make patch pkg-config dpkg-dev autoconf automake libtool
        openmpi-bin libopenmpi-dev libucx-dev libibverbs-dev librdmacm-dev
        libnuma-dev libevent-dev libhwloc-dev libfiu-dev libdw-dev libjansson-dev
        libglib2.0-dev libiberty-dev libzydis-dev'
    [run]='gdb fiu-utils'
    [test]='bats bats-support bats-assert libcmocka-dev jq gfortran libxml2-utils
        procps util-linux chromium bsdutils clang libclang-rt-dev ucx-utils iproute2'
    [lint]='clang-format clang-tidy shellcheck'
    [bench]='jq hpcc valgrind lammps lammps-examples libpetsc-real3.18-dev libpetsc3.18-dev-examples'
    [applications]='abyss gerris gromacs lammps lammps-examples libcoarrays-openmpi-dev libglobalarrays-dev
        libarmci-mpi-dev libhdf5-openmpi-dev libp4est-dev libpetsc-real3.18-dev libpetsc3.18-dev-examples
        libpnetcdf-dev libsc-dev libslepc-real3.18-dev libslepc3.18-dev-examples libsundials-dev
        libsuperlu-dist-dev libtrilinos-zoltan-dev meep-openmpi murasaki-mpi openfoam openfoam-examples
        phyml ptscotch python3-dolfinx python3-h5py-mpi python3-mpi4py-fft quantum-espresso ray
        scalapack-mpi-test tree-ppuzzle yorick-mpy-openmpi quantum-espresso-data'
    [guest]='qemu-system-x86 busybox-static kmod iproute2 ibverbs-providers'
    [cluster]='iproute2 slurmctld slurmd slurm-client munge git man-db environment-modules
        python3-mpi4py patchelf'
)

action=$1
shift
if ! command -v dpkg-query >/dev/null; then
    [ "$action" = check ] || echo "This is not Debian: install the likes of these yourself:" \
        "$(for set in "$@"; do echo "${sets[$set]}"; done | xargs)" >&2
    exit 0
fi

missing=()
for set in "$@"; do
    for package in ${sets[$set]}; do
        status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
        [[ $status == installed* ]] || missing+=("$package")
    done
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$action" = check ]; then
    echo "Missing packages: ${missing[*]}" >&2
    echo "Install them with: make setup" >&2
    echo "(With your own MPI and libraries, build with: make CHECK_PACKAGES=no)" >&2
    exit 1
fi

echo "Installing: ${missing[*]}"
root=()
[ "$(id -u)" = 0 ] || root=(sudo)
# A broken third-party list fails the update, yet Debian's own may have come.
"${root[@]}" apt-get -qq update || true
"${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
