#!/usr/bin/env bats
# The manual's commands, and the installed tree.
# shellcheck disable=SC2016

load suite
load manual

# guide PAGE TRIALS
guide() {
    stage_reader
    limit_sweeps "$2"
    follow "$1"
}

@test "guide: explain a hang" { guide explain-a-hang 1; }

# bats test_tags=long
@test "guide: find hidden bugs" { guide find-hidden-bugs 8; }

# bats test_tags=long
@test "guide: prove recovery" { FIRST_PASS_IS_CUT=yes guide prove-recovery 4; }

# bats test_tags=long
@test "guide: test UCX itself" { FIRST_PASS_IS_CUT=yes guide test-ucx 2; }

# bats test_tags=long
@test "guide: gate a pull request, and its workflow" {
    local step steps
    git init --quiet --initial-branch main
    touch halo.c
    git add halo.c
    git -c user.name=test -c user.email=test@localhost commit --quiet --message empty
    guide gate-a-pull-request 8
    mapfile -t steps < <(sed -n 's/^        run: //p' "$ROOT/docs/gate-a-pull-request.md")
    for step in "${steps[@]}"; do run_shown "$step"; done
    : >accepted.txt
    run_shown "${steps[1]} # exits 1"
    run_shown "${steps[2]}"
    jq -e '.runs[0].results[0].locations[0].physicalLocation | .artifactLocation.uri == "halo.c" and .region.startLine == 10' chaos.sarif
}

# bats test_tags=long
@test "the commands of the other pages work" {
    local page
    stage_reader
    limit_sweeps 1
    for page in sweeps sites freedoms memory production places jobs; do FIRST_PASS_IS_CUT=yes follow "$page"; done
}

@test "no page shows a command of chaos that is not run, or a link that leads nowhere" {
    local page link
    cd "$ROOT"
    assert_equal "$(grep -l '^    chaos ' docs/*.md)" docs/reference.md
    assert_equal "$(grep -l '^    \$ ' docs/*.md | wc -l)" 13
    for page in *.md docs/*.md results/*.md; do
        while read -r link; do
            [[ $link != '#'* ]] || link=${page##*/}$link
            link=$(dirname "$page")/$link
            [ -e "${link%#*}" ] || fail "$page: no $link"
            [[ $link != *'#'* ]] || sed -n 's/^##* //p' "${link%#*}" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-' |
                grep -qxF "${link#*#}" || fail "$page: no $link"
        done < <(grep -o '](\([^)]*\))' "$page" | sed 's/^](//; s/)$//' | grep -v '^http')
    done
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
