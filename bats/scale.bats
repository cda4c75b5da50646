#!/usr/bin/env bats
# The main job at its full size.
# shellcheck disable=SC2154

load suite

@test "dup_ats crashes 224 ranks under ucp_rndv_ats_handler, on one screen" {
    run -1 chaos run --fault dup_ats --np 224 </dev/null 3>&-
    assert_line --index 0 --regexp '^crash: rank [0-9]+ failed first'
    assert_line --regexp '^ucp_request.inl:[0-9]+ Assertion '
    assert_line --regexp '#1 +ucp_rndv_ats_handler '
    assert_line --regexp '^before it: dup_ats fired on rank'
    ((${#lines[@]} <= 24))
    has_no_strays
}

# bats test_tags=long
@test "224 ranks pass with no fault" {
    chaos_run --np 224
    assert_verdict pass
    assert_chaos '.np == 224 and .fired == 0'
}

# bats test_tags=long
@test "with indirect request ids, dup_ats fires at 224 ranks and the job passes" {
    UCX_PROTO_INDIRECT_ID=on chaos_run --fault dup_ats --np 224
    assert_verdict pass
    assert_fired
}
