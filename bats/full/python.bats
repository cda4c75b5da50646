#!/usr/bin/env bats
# Python ranks that fail, under mpi4py.
# shellcheck disable=SC2154

load ../suite

setup() {
    enter_test
    cat >job.py <<'END'
from mpi4py import MPI
import sys
def load(): raise ValueError("no mesh")
if MPI.COMM_WORLD.rank == 1: exec(sys.argv[1])
MPI.COMM_WORLD.allreduce(1)
END
}

@test "an uncaught exception whose shutdown hangs is that failure" {
    quick_run -- /usr/bin/python3 job.py 'load()'
    assert_chaos '.signature == "error: an uncaught ValueError in job.py:3" and .culprits == [1]'
    assert_chaos '.verdict == "error" and (.output | contains("ValueError: no mesh"))'
}

@test "an exception that is only printed is no failure, and a wait has its line" {
    quick_run -- /usr/bin/python3 job.py \
        'import ctypes; ctypes.pythonapi.PyRun_SimpleString(b"load()"); MPI.COMM_WORLD.recv()'
    assert_verdict hang
    assert_explanation "job.py:5"
}
