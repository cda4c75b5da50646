#!/usr/bin/env bats
# The manual's commands, and the installed tree.

load suite

# bats test_tags=long
@test "the tutorial's commands work" {
    local command count=0
    # shellcheck disable=SC2016
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$ROOT/docs/tutorial.md" >halo.c
    while read -r command; do
        run bash -c "$command" </dev/null 3>&-
        if [[ $command == "chaos sweep"* || $command == "chaos replay"* ]]; then
            assert_failure 1
            assert_output --partial halo.c:11
        elif [[ $command == "chaos report"* ]]; then
            assert_failure 1
        else
            assert_success
        fi
        count=$((count + 1))
    done < <(sed -n 's/^    \$ //p' "$ROOT/docs/tutorial.md")
    ((count >= 5))
}

@test "the reference is up to date" {
    chaos reference markdown | diff - "$ROOT/docs/reference.md"
}

@test "an installed tree works after a move, with its header and bats helpers" {
    make -s -C "$ROOT" install DESTDIR="$PWD/stage" PREFIX=/opt/chaos
    mv stage/opt/chaos "moved tree"
    CHAOS="$PWD/moved tree/bin/chaos" chaos_run --fault dup_ats --no-gdb
    assert_frame ucp_rndv_ats_handler
    mv "moved tree" moved
    [ -f "$(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --variable=batslib chaos)" ]
    grep -q dup_ats moved/share/man/man1/chaos.1
    printf '#include <chaos.h>\nint main(void) { int n = 0; while (chaos_loop()) n++; return n != 1; }\n' >loop.c
    cc -std=c11 -pedantic -Wall -Werror -Imoved/include loop.c -o loop
    ./loop
}

@test "a patch that does not apply is named, with the reason" {
    mkdir other-ucx
    run -1 "$ROOT/injector/patches/apply.sh" "$ROOT/injector/patches/ucx" other-ucx
    assert_output --partial "0001-ucs-debug-add-fault-points.patch does not apply"
    assert_output --partial "src/ucs/Makefile.am"
}

@test "the boundary faults and the hang report work on the system's own UCX" {
    gives hang 'drop_ats rank=1 nth=1' p2p shm --ucx system
    assert_chaos '.cause == "lost_message" and .ucx == "system"'
    gives corrupt 'backpressure msg=get_rep' get_accumulate shm --ucx system
}

@test "bash completes commands, options, faults and values" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    completes() {
        COMP_WORDS=(chaos "${@:2}") COMP_CWORD=$(($# - 1))
        _chaos chaos
        assert_equal "${COMPREPLY[*]}" "$1"
    }
    completes "sweep shrink" s
    completes "--hang-timeout" run --han
    completes "dup_ats dup_msg dup_ud" run --fault dup
    completes "drop_ats" sweep --fault = drop_a
    completes "duplicate_ats" run --scenario dup
    completes "tcp tcp2" run --transport t
    completes "junit" report --format ju
    completes "" run -- ./app --fault dup
}
