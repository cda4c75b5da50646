#!/usr/bin/env bats
# A suite to copy. Put your own program after `--` in place of --job, and load
# the installed helpers: load "$(pkg-config --variable=batslib chaos)"

load ../chaos

@test "the job survives a slow link" {
    chaos_run --fault delay_link:rank=0:peer=1:every=10:for=5ms --np 4 --job collectives
    assert_verdict pass
    assert_fired
}

@test "a lost ATS is noticed, and blamed on the sender that waits for it" {
    chaos_run --fault drop_ats:rank=1:nth=1 --no-gdb --np 2 --job p2p
    assert_verdict hang
    assert_culprits 0
}

@test "a short sweep finds nothing" {
    chaos_sweep --trials 50 --np 2 --job persistent
    assert_no_findings
}
