#!/usr/bin/env bats
# Call sites: site=, the first pass, coverage, and findings that are known by their site.
# shellcheck disable=SC2154,SC2016,SC2034

load suite
load stack

# sweep_case NP 'CASE [fixed]' OPTION...
sweep_case() {
    local words
    read -ra words <<<"$2"
    chaos_sweep --no-gdb --hang-timeout 500ms "${@:3}" --np "$1" -- "$PROGRAMS/sites" "${words[@]}"
}

# finds_at COMMENT: the one finding is at the call with this comment.
finds_at() {
    assert_exit 1 || return
    assert_chaos --arg line "$(line_of sites "$1")" '[.findings[].site.place] == [$line]'
}

is_covered() {
    assert_exit 0 || return
    assert_chaos '.sites | .total > 2 and .covered == .total and all(.rows[]; .covered)'
}

# breaks_at CASE FAULT COMMENT: a hold of rank 1 there fails the case, and not its fixed form.
breaks_at() {
    local line spec
    line=$(line_of sites "$3")
    spec=$2:site=$line:rank=1:until=quiet
    control --np 2 -- "$PROGRAMS/sites" "$1" || return
    quick_run --np 2 --fault "$spec" -- "$PROGRAMS/sites" "$1" fixed
    assert_verdict pass || return
    quick_run --np 2 --fault "$spec" -- "$PROGRAMS/sites" "$1"
    assert_chaos --arg line "$line" '.verdict == "error" and .disturbed.place == $line'
}

@test "arrive_late" { breaks_at expects_message_in_time arrive_late 'may be late'; }
@test "resume_late" { breaks_at races_in_late_step resume_late 'only in that step'; }

@test "site= takes a line or a function, and counts the hits of that site alone" {
    quick_run --np 2 --fault "pause:site=$(line_of sites 'each step'):rank=0:nth=2,120,121:for=1ms" \
        --fault arrive_late:site=hand_over_file:for=1ms --fault resume_late:spare=agree,hand_over_file:for=1ms -- \
        "$PROGRAMS/sites" races_in_late_step fixed
    assert_verdict pass
    assert_chaos '[.faults[] | .reached, .fired] == [120, 2, 2, 2, 4, 4]'
    quick_run --np 2 --fault pause:site=sites.c:1 -- "$PROGRAMS/sites" races_in_late_step fixed
    assert_verdict not_fired
    run -2 chaos run --fault 'pause:site=solve*'
    assert_output --partial "a site is FILE:LINE"
}

@test "a missing barrier in a late step is found at its line, and its test holds the line" {
    sweep_case 3 races_in_late_step --first
    finds_at 'only in that step'
    assert_chaos --arg line "$(line_of sites 'only in that step')" \
        '.findings[0] | (.specs | length) == 1 and (.specs[0] | contains("site=" + $line + ":rank=")) and .reproduced == .runs'
    assert_chaos '.findings[0].signature | endswith("after MPI_Bcast from races_in_late_step (sites.c)")'
}

@test "a green sweep says how many sites it disturbed, and one that is cut short is not green" {
    sweep_case 3 'races_in_late_step fixed' --trials 8
    is_covered
    assert_chaos --arg line "$(line_of sites 'each step')" \
        '.sites.rows[] | select(.place == $line) | .hits == 120 and .ranks == "0-2" and .function == "agree"'
    run -0 chaos report chaos-results
    assert_line "7 of 7 call sites disturbed"
    refute_output --partial ucp/
    run -0 chaos report chaos-results --points
    assert_output --partial ucp/
    run -0 chaos report chaos-results --format html
    assert_output --partial "sites.c: 5 of 5"
    sweep_case 3 'races_in_late_step fixed' --trials 4
    assert_exit 125
    run -125 chaos report chaos-results
    assert_output --regexp "not covered: MPI_Bcast at sites.c:[0-9]+ \(races_in_late_step\): arrive_late: not tried yet"
    CHAOS_OUT=chaos-results sweep_case 3 'races_in_late_step fixed' --trials 8 --resume
    is_covered
}

# bats test_tags=long
@test "a step that makes no call of its own is found by the time that it takes" {
    sweep_case 3 races_with_no_call --first --no-shrink --no-loop --trials 9 --fault arrive_late --fault resume_late
    finds_at 'each step'
    assert_chaos '.findings[0].specs[0] | test("nth=([0-9]+,)*84[,:]")'
}

# bats test_tags=long
@test "after the first pass, each rank of a role is held" {
    sweep_case 3 races_on_middle_rank --first --no-shrink --no-loop --trials 6 --fault arrive_late --fault resume_late
    finds_at 'each step'
}

# bats test_tags=long
@test "two deadlocks in one function are two findings, and --ignore accepts only the one it names" {
    sweep_case 2 deadlocks_twice --fault unbuffered_send --no-shrink --trials 2
    assert_chaos --arg older "$(line_of sites 'the older deadlock')" --arg newer "$(line_of sites 'the newer deadlock')" \
        '[.findings[].site.place] == [$older, $newer]'
    chaos report chaos-results --format ignore >accepted || assert_equal $? 1
    { grep -v 'call 2' accepted; echo 'hang: deadlock in MPI_Send'; } >older
    sweep_case 2 deadlocks_twice --fault unbuffered_send --no-shrink --trials 2 --ignore older
    assert_exit 1
    assert_chaos '[.findings[].ignored] == [true, false] and .unmatched == ["hang: deadlock in MPI_Send"]'
    chaos_json=$(cd "$ROOT" && chaos report "$BATS_TEST_TMPDIR/chaos-results" --format sarif) || assert_equal $? 1
    assert_chaos --arg line "$(line_of sites 'the newer deadlock')" '.runs[0].results |
        .[0].suppressions != null and (.[1] | .level == "error" and (.locations[0].physicalLocation |
        "\(.artifactLocation.uri):\(.region.startLine)" == "bats/programs/" + $line))'
}

# bats test_tags=long
@test "an audit gets past a site that has its finding" {
    sweep_case 2 refills_twice --fault audit_mpi --no-shrink --trials 3
    assert_chaos --arg first "$(line_of sites 'first refilled')" --arg second "$(line_of sites 'refilled again')" \
        '[.findings[].site.place] == [$first, $second]'
}

@test "another match of a wildcard is forced, and the schedule holds the matches" {
    sweep_case 3 receives_what_it_probed --first --no-shrink
    assert_exit 1
    assert_chaos '.findings[0] | (.specs | length) == 2 and all(.specs[]; test("^steer_wildcard.*from=")) and .reproduced == .runs'
    sweep_case 3 'receives_what_it_probed fixed' --trials 8
    is_covered
    assert_chaos '.sites | .other_matches > 0 and .forced_matches == .other_matches'
}

@test "a sender that has no message cannot be forced" {
    quick_run --np 3 --fault steer_wildcard:from=2,2 -- "$PROGRAMS/sites" receives_what_it_probed fixed
    assert_chaos '.verdict == "pass" and .fired == 1'
}

@test "one line of a collective can wait while its other line does not" {
    quick_run --np 3 --fault "sync_collective:site=$(line_of sites 'of the root')" -- "$PROGRAMS/sites" broadcasts_from_two_lines
    assert_chaos '.verdict == "pass" and .fired == 3'
}

@test "an --inside that matches nothing is not green" {
    sweep_case 2 'races_in_late_step fixed' --inside no_such_file.c --trials 1
    assert_chaos '.answer == "cannot_tell" and any(.doubts[]; contains("matches no call site"))'
}

@test "--inside limits the sites" {
    sweep_case 2 'races_in_late_step fixed' --inside agree --trials 4
    assert_exit 0
    assert_chaos '[.sites.rows[].function] == ["agree"] and .sites.covered == 1'
}

@test "where collectives disagree and MPI aborts, both are named" {
    control --np 2 -- "$PROGRAMS/sites" broadcasts_too_much fixed
    quick_run --np 2 -- "$PROGRAMS/sites" broadcasts_too_much
    assert_explanation "called MPI_Bcast ($(line_of sites 'the shorter')), and rank 0 MPI_Bcast ($(line_of sites 'the longer'))"
}

@test "a hold outlasts a rank that sleeps or reads a clock between its probes, and then gives up" {
    local row hold
    for row in sleeps_between_probes:probes probes_until_deadline:deadline; do
        hold=arrive_late:site=$(line_of sites "outlasts the ${row#*:}"):until=quiet
        quick_run --np 2 --fault "$hold" -- "$PROGRAMS/sites" "${row%:*}" fixed
        assert_verdict pass
        quick_run --np 2 --fault "$hold" -- "$PROGRAMS/sites" "${row%:*}"
        assert_verdict error
    done
}

# bats test_tags=long
@test "the first pass finds a buffer that is reused after its request was freed" {
    control --np 2 -- "$PROGRAMS/sites" reuses_freed_send
    chaos_sweep --np 2 --trials 7 --no-shrink --no-gdb -- "$PROGRAMS/sites" reuses_freed_send
    assert_chaos '.findings[0].signature | contains("freed MPI_Isend was written")'
    assert_chaos '.findings[1].specs | any(contains("rendezvous"))'
}
