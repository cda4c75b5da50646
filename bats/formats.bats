#!/usr/bin/env bats
# What earlier releases stored. formats/N has results whose records are of version N.
# shellcheck disable=SC2154

load suite

SAMPLES=$ROOT/bats/formats

@test "each stored run and sweep opens in every format, and is red in each" {
    local sample
    for sample in "$SAMPLES"/*/{run,sweep}/; do
        [ -d "$sample" ] || continue
        chaos report "$sample" | grep -qE '^(hang|finding 1): '
        chaos report "$sample" --format json | jq -e '(.verdict // .findings[0].verdict) | test("hang|corrupt")'
        chaos report "$sample" --format tap | grep -q '^not ok '
        chaos report "$sample" --format junit | xmllint --xpath '//failure' -
        chaos report "$sample" --format html | grep -q '<svg class="timeline"'
        chaos report "$sample" --format trace | jq -e 'any(.traceEvents[]; .cat == "fault")'
        chaos report "$sample" --format bats | grep -q '^@test '
    done
}

@test "events keep the names that the release which stored them gave" {
    local names
    for names in "$SAMPLES"/*/*.events; do
        chaos report "${names%.events}" --format trace | jq -r '.traceEvents[].name' | LC_ALL=C sort | uniq -c | diff - "$names"
    done
}

@test "stored schedules replay" {
    chaos_replay "$SAMPLES/1/run/schedule.chaos" --no-gdb
    assert_verdict hang
    chaos_replay "$SAMPLES/1/sweep/findings/1/schedule.chaos" --no-gdb
    assert_verdict corrupt
}

@test "a later format is refused" {
    echo '@format 2' >later.chaos
    run -2 chaos replay later.chaos
    assert_output --partial "use a later chaos"
}
