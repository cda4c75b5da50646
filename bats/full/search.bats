#!/usr/bin/env bats
# Checks of the search that take too many launches for `make test`.
# shellcheck disable=SC2154,SC2016,SC2034

load ../suite

@test "a sweep of a threaded job pauses long after each call that it makes" {
    chaos_sweep --job threads --fault pause_after_unlock --no-loop --trials 80
    assert_no_findings
    chaos_json=$(jq -s '{
        calls: [.[0].reached[] | select(test("^ucp/api/.*/leave$") and . != "ucp/api/progress/leave")],
        paused: [.[].faults[]?.spec | capture("point=(?<point>[^:]+).*for=(?<ms>[0-9]+)ms") |
            select(.ms | tonumber >= 5).point]}' chaos-results/*/trials.jsonl)
    assert_chaos '(.calls | length) > 5 and .calls - .paused == []'
}
