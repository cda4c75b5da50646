# Runs chaos on an application, on loopback alone.
# shellcheck shell=bash

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/..")
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 WM_PROJECT_DIR=/usr/share/openfoam

# use_application STACK INPUTS: fills the current directory, and sets `on_stack` to the words that
# go before a command. STACK is `debian`, or `openmpi` or `mpich` for conda-forge's packages.
use_application() {
    local prefix=$ROOT/build/applications/$1
    on_stack=("$ROOT/bats/full/loopback-only.sh")
    if [ "$1" = debian ]; then
        prefix=
    else
        on_stack+=(env "PATH=$prefix/bin:$PATH" "LD_LIBRARY_PATH=$prefix/lib")
    fi
    CONDA_STACK=$prefix "$ROOT/applications/inputs.sh" "$2"
}
