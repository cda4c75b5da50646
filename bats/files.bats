#!/usr/bin/env bats
# Every trial starts from the same files, and leaves the user's alone.
# shellcheck disable=SC2154,SC2016,SC2034

load suite
load stack

# Every name, type, mode, link count and content, and the time of each file.
state() {
    (cd .. && find work outside -type f -printf '%p %m %n %T@\n' -exec cksum {} \; -o -printf '%p %y %m %l\n' | sort)
}

setup() {
    local name
    enter_test
    mkdir -p work/{.hidden,folder,empty} outside
    cd work || return
    for name in small program target first log edited replaced raw unlinked .hidden/file folder/inner \
        ../outside/{file,removed} large; do
        echo old >"$name"
    done
    truncate -s 20M large
    chmod 755 program
    ln -s target link
    ln -s ../outside/absent dangling
    ln first hard
    before=$(state)
}

is_as_before() { [ "$(state)" = "$before" ]; }
assert_as_before() { diff <(echo "$before") <(state); }

# Returns once the job has changed the files.
start_changing() {
    "$CHAOS" run --isolate --out ../results -- "$PROGRAMS/files" changes_and_waits >../stdout 2>&1 </dev/null 3>&- &
    background=$!
    wait_until grep -qs '^pid ' -r ../results --include=rank-0.txt
}

# As a batch system does. They are stopped first, so that none can clean up after another.
kill_everything() {
    local pids
    mapfile -t pids < <(strays)
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}"
    wait_until has_no_strays
}

@test "every kind of change is undone after each repeat, and one plain run keeps its own" {
    quick_run --repeat 3 --check 'echo checked >>log' -- "$PROGRAMS/files" changes_everything
    assert_chaos '.verdict == "pass" and .runs == 3'
    assert_as_before
    quick_run -- "$PROGRAMS/files" changes_everything
    assert_verdict pass
    assert_equal "$(cat target)" new
    chmod u+w new
}

@test "so are the writes of MPI-IO and of Fortran, which gets no rounds" {
    quick_run --repeat 2 -- "$PROGRAMS/files" writes_with_mpi_io
    assert_verdict pass
    chaos_sweep --fault delay_msg --trials 3 -- "$PROGRAMS/fortran_files"
    assert_exit 0
    assert_chaos '.looped == 0 and any(.notes[]; test("it writes files, such as .*/log"))'
    assert_as_before
}

@test "a job that resumes from its checkpoint is tested each time, wherever that file is" {
    chaos_sweep --fault unbuffered_send --trials 1 --no-gdb --no-shrink --hang-timeout 300ms -- \
        "$PROGRAMS/files" resumes ../outside/checkpoint
    assert_exit 1
    assert_chaos '.findings[0] | .reproduced == .runs and .verdict == "hang"'
    run -0 bats "$(chaos_get '.findings[0].test')"
    assert_as_before
}

@test "a large file that is open for writing, and only read, is no change" {
    chaos_sweep --fault delay_msg --trials 20 -- "$PROGRAMS/files" reads_large_file_open_for_writing
    assert_chaos '.answer == "green" and .looped > 0'
}

@test "two sweeps in one directory take turns" {
    local sweep=(--fault delay_msg --trials 4 --parallel 2 -- "$PROGRAMS/files" changes_everything)
    "$CHAOS" sweep --out ../other "${sweep[@]}" >../stdout 2>&1 </dev/null 3>&- &
    background=$!
    chaos_sweep "${sweep[@]}"
    assert_exit 0
    wait "$background"
    assert_as_before
}

@test "the files come back when the command is killed" {
    start_changing
    run -1 is_as_before
    kill -KILL "$background"
    wait_until has_no_strays
    assert_as_before
}

@test "when every process is killed, the next command puts them back" {
    start_changing
    kill_everything
    run -1 is_as_before
    run -0 "$CHAOS" run --out ../results -- "$PROGRAMS/hangs" healthy
    assert_output --partial "they are undone now"
    assert_as_before
}

@test "but not over what the user has done since" {
    start_changing
    kill_everything
    touch -d '1 minute ago' .chaos-undo/lock
    echo mine >small
    run -0 "$CHAOS" run --out ../results -- "$PROGRAMS/hangs" healthy
    assert_output --partial "the originals are in"
    assert_equal "$(cat small)" mine
    assert_equal "$(cat "$(echo chaos-originals-*)/$(sed -n 's/\.\* .*small$/.0/p' chaos-originals-*/INDEX)")" old
    chmod u+w new
}

@test "nor in a folder that the user has moved into the place of the job's" {
    mkdir ../good made
    echo mine >../good/result
    "$CHAOS" run --isolate --out ../results --check 'echo new >made/result; sleep 100' -- "$PROGRAMS/hangs" healthy \
        >../stdout 2>&1 </dev/null 3>&- &
    background=$!
    wait_until test -s made/result
    kill_everything
    mv made ../bad
    mv ../good made
    run -0 "$CHAOS" run --out ../results -- "$PROGRAMS/hangs" healthy
    assert_output --partial "has changed since"
    assert_equal "$(cat made/result)" mine
}

@test "nor from a copy of the directory, whose journal names the first one's files" {
    start_changing
    kill_everything
    cp -a . ../copy
    cd ../copy
    run -0 "$CHAOS" run --out ../results -- "$PROGRAMS/hangs" healthy
    assert_output --partial "They stay, since its journal was moved here"
    assert_equal "$(cat ../work/small)" new
    chmod u+w new ../work/new
}

@test "appending and then overwriting is undone, also in a folder with UCX in its name" {
    mkdir ucx_tests
    echo old >ucx_tests/log
    before=$(state)
    echo '#include <unistd.h>
int main(void) { return ftruncate(1, 0); }' | cc -xc - -o ../cut
    quick_run --isolate --out ../results --check 'echo x >>log; echo y >log; ../cut >>small; echo z >ucx_tests/log' \
        -- "$PROGRAMS/hangs" healthy
    assert_verdict pass
    assert_as_before
}

@test "what a static program writes cannot be undone, so the sweep stops and names it" {
    printf '#include <stdio.h>\nint main(void) { return fputs("x", fopen("log", "a")) < 0; }\n' >../append.c
    cc -static ../append.c -o ../append
    chaos_sweep --trials 20 -- sh -c '../append; mpirun -n 2 "$0" healthy' "$PROGRAMS/hangs"
    assert_exit 125
    assert_chaos '.trials == 0 and (.untested | test("cannot be undone:\n.*/log"))'
    assert_equal "$(cat log)" $'old\nx'
}

@test "a file of which no copy can be kept is not changed" {
    head -c 3M /dev/urandom >large
    before=$(state)
    quick_run --isolate --np 1 -- bash -c 'trap "" XFSZ; ulimit -f 1024; echo new >large'
    assert_exit 125
    assert_explanation "no copy could be kept: $(pwd -P)/large"
    assert_as_before
}

# checks COMMAND: a healthy job, whose check changes the files.
checks() { quick_run --isolate --out ../results --check "$1" -- "$PROGRAMS/hangs" healthy; }

# with_disk FOLDER BEFORE CHECK AFTER: the same, with a file system of 1 MiB that only these commands see.
with_disk() {
    run unshare -Urm bash -c 'mount -t tmpfs -o size=1m none "$1" && cd "$PWD" && eval "$2" &&
        "$0" run --no-gdb --isolate --timeout 60s --out ../results --check "$3" -- "$5" healthy
        echo "exit $?"; eval "$4"' "$CHAOS" "$@" "$PROGRAMS/hangs"
}

@test "a job that fills the disk is undone, though its originals need that room" {
    local filler
    for filler in new log; do
        with_disk . 'echo old >log; yes | head -c 300k | tee data >../copy' \
            "echo >>$filler; : >data; cat /dev/zero >>$filler; true" 'cmp data ../copy && echo $(ls -A) $(cat log)'
        assert_line "exit 0"
        assert_line "data log old"
    done
}

@test "on a full disk, a file of which no copy fits is not changed" {
    with_disk . 'yes | head -c 600k | tee data >../copy' ': >data' 'cmp data ../copy && ls -A'
    assert_line "exit 125"
    assert_output --partial "work/data: No space left on device"
    assert_line data
}

@test "hard links come back as links" {
    checks 'ln first third; echo new >third; rm first; echo newer >hard; mv small hard; ln log kept; mv edited log'
    assert_verdict pass
    assert_as_before
}

@test "so they do on another file system, or else the report names the link" {
    local make='echo old | tee ../outside/a >../outside/c; ln ../outside/a ../outside/b'
    with_disk ../outside "$make" 'cd ../outside; rm a b; ln c d; echo new >e; mv e c; ln d f; rm f' \
        'cd ../outside; [ a -ef b ] && echo * $(cat ./*)'
    assert_line "exit 0"
    assert_line "a b c old old old"
    with_disk ../outside "$make" 'rm ../outside/a' 'cat ../outside/a'
    assert_line "exit 125"
    assert_output --partial "outside/a (it is back, but no longer a hard link"
    assert_line old
}

@test "a job cannot overwrite or move the journal's own files" {
    local harm
    for harm in 'true >.chaos-undo/log' 'mv .chaos-undo/log moved' 'mv log .chaos-undo/' 'mv ../work ../moved'; do
        checks "echo new >small; $harm; true"
        assert_exit 125
        assert_explanation "Device or resource busy"
        assert_as_before
    done
}

@test "a job may change the mode of its whole directory" {
    checks 'rm raw; chmod -R a-w,g+r . && [ "$(stat -c %a .chaos-undo/log)" = 600 ] && echo new >../outside/file'
    assert_verdict pass
    assert_as_before
}

# harms_journal COMMAND: it runs outside the job, once that has changed the files.
harms_journal() {
    local size
    rm -f ../{first,second}
    mkfifo ../{first,second}
    "$CHAOS" run --json --isolate --timeout 60s --out ../results \
        --check 'echo new >small; : >new; wc -c <.chaos-undo/log >../first; mv raw new; cat ../second' \
        -- "$PROGRAMS/hangs" healthy >../stdout </dev/null 3>&- &
    background=$!
    size=$(timeout 30 cat ../first)
    wait_until test ! -e raw
    eval "$1"
    : >../second
    cd .. || return
    finish_chaos
    cd work || return
}

@test "a damaged journal puts nothing back, and the originals are kept" {
    harms_journal 'printf damage | dd of=.chaos-undo/log bs=1 conv=notrunc seek="$size"'
    assert_exit 125
    assert_explanation "the originals are in"
    assert_equal "$(cat new)" old
    assert_equal "$(cat chaos-originals-*/*.0)" old
}

@test "a journal that has been removed is never green" {
    local part
    for part in .chaos-undo/log .chaos-undo; do
        harms_journal "rm -r $part"
        assert_exit 125
        assert_explanation "has been moved or removed"
        mv new raw
    done
}

@test "what another host writes is undone, or named if it stays on that host's disk" {
    local elsewhere='unshare -Urmu sh -ec "hostname other; mount -t tmpfs none ../outside; echo new >small'
    checks "$elsewhere; cd ../outside; mkdir d; echo >d/a; mv d/a d/b; rm -r d\""
    assert_verdict pass
    checks "$elsewhere; cd ../outside; echo >a; mv a file\""
    assert_exit 125
    assert_explanation "outside/file (it is on a disk of host other)"
    rm -rf chaos-originals-*
    assert_as_before
}

@test "two hosts may write one file on a network file system, but not one block of a large file" {
    # Every file system passes for NFS, and $MEANWHILE runs just before a copy is made.
    cc -shared -fPIC -xc - -o ../as_nfs.so <<'END'
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>
int statfs(const char *path, struct statfs *system) { system->f_type = 0x6969; return 0; }
ssize_t sendfile(int to, int from, off_t *at, size_t size) {
    if (getenv("MEANWHILE") && *at == 0) system(getenv("MEANWHILE"));
    return syscall(SYS_sendfile, to, from, at, size);
}
END
    cat >../overtake <<'END'
MEANWHILE= unshare -u sh -c 'hostname two; echo two >../outside/a' &
until grep -q two ../outside/a || grep -q -- '-> FLOCK' /proc/locks; do sleep 0.05; done
END
    local nfs='export LD_PRELOAD=$LD_PRELOAD:$PWD/../as_nfs.so'
    with_disk ../outside 'echo old >../outside/a' "$nfs; MEANWHILE='sh ../overtake' sh -c 'echo one >../outside/a'" 'cat ../outside/a'
    assert_line "exit 0"
    assert_line old
    with_disk ../outside 'truncate -s 20481K ../outside/a' \
        "$nfs; truncate -s -1 ../outside/a; unshare -u sh -c 'hostname two; truncate -s -1 ../outside/a'" true
    assert_line "exit 125"
    assert_output --partial "outside/a (several hosts wrote to one block of it)"
}

@test "a suite may clear its whole directory" {
    quick_run --isolate -- bash -ec 'find . -mindepth 1 -delete; mpirun -n 2 "$0" healthy' "$PROGRAMS/hangs"
    assert_verdict pass
    assert_as_before
}

@test "each launch gets all of a pipe on standard input" {
    chaos_json=$(echo 3 | "$CHAOS" sweep --json --out ../results --fault unbuffered_send --trials 1 --no-shrink \
        --no-gdb --hang-timeout 300ms -- "$PROGRAMS/files" swaps_as_often_as_told 3>&-) || true
    assert_chaos '.answer == "red" and .findings[0].reproduced > 1'
}
