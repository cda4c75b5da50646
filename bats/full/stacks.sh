#!/usr/bin/env bash
# Installs another MPI and UCX from conda-forge: stacks.sh NAME DIR [PACKAGE]...
# NAME is MPI-VERSION+ucx-VERSION, as in openmpi-5.0+ucx-1.22.
set -euo pipefail

name=$1 prefix=$(realpath -m "$2")
mpi=${name%+*} ucx=${name#*+}

if ! command -v micromamba >/dev/null; then
    echo "The tests of other MPI and UCX releases need micromamba on PATH." >&2
    exit 1
fi
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${mpi/-/=}" "${ucx/-/=}" "${@:3}" </dev/null >/dev/null
