# Runs the commands that the manual shows, and holds them to what it says of them.
#
# A command is an indented line that starts with `$ `. It must exit 0, or as its comment `# exits N`
# says. Each indented line below it must be part of its output, where `...` stands for any text.
# shellcheck shell=bash disable=SC2154,SC2016

# What the reader has: the examples, and programs of their own.
stage_reader() {
    cp "$ROOT"/docs/examples/*.c .
    ln -s "$PROGRAMS/manual_app" app
    ln -s "$PROGRAMS/manual_app" master
    ln -s "$PROGRAMS/two_workers" "$ROOT/build/libexec/chaos/ucp_reconnect" .
    mv ucp_reconnect service
    printf '#!/bin/sh\ngrep -qx "value 8" "$1"\n' >verify
    printf '#!/bin/sh\nmpirun -n 2 ./app\n' >job.sh
    printf '#!/bin/sh\nexec %q %s\n' "$PROGRAMS/shmem" 'passes_values' >shmem_app
    printf 'check:\n\t./job.sh\n' >Makefile
    chmod +x verify job.sh shmem_app
    export UCX_PREFIX=$ROOT/build/ucx/stage
}

# A sweep would search for a minute. Here it gets a number of trials, and no network but loopback.
limit_sweeps() {
    mkdir -p limited
    printf '#!/bin/bash\n[ "$1" != sweep ] || set -- sweep --trials %d "${@:2}"\nexec %q %q "$@"\n' \
        "$1" "$ROOT/bats/full/loopback-only.sh" "$CHAOS" >limited/chaos
    chmod +x limited/chaos
    PATH=$PWD/limited:$PATH
}

squeeze() { tr -s ' ' | sed 's/^ //'; }

run_shown() {
    local expected=0
    [[ $1 != *'# exits '* ]] || expected=${1##*# exits }
    echo "\$ $1"
    run bash -c "$1" </dev/null 3>&-
    if [[ -n ${FIRST_PASS_IS_CUT:-} && $status == 125 && $output == *'the first pass lacks'* ]]; then
        assert_equal "$(grep -c '^cannot tell' <<<"$output")" 1 || return
        status=0
    fi
    [ "$status" = "$expected" ] || fail "it exited $status, not $expected: $output"
}

assert_shown() {
    local pattern
    pattern=$(squeeze <<<"$1" | sed 's/[][*?\\]/\\&/g; s/\.\.\./*/g')
    # shellcheck disable=SC2053 # it is a pattern
    [[ $(squeeze <<<"$output") == *$pattern* ]] || fail "the output lacks '$1': $output"
}

# follow PAGE: with FIRST_PASS_IS_CUT set, a sweep may lack trials, but must have no other doubt.
follow() {
    local line count=0 is_output=
    while IFS= read -r line; do
        if [[ $line == '    $ '* ]]; then
            run_shown "${line#    \$ }" || return
            count=$((count + 1)) is_output=yes
        elif [[ -n $is_output && $line == '    '* ]]; then
            assert_shown "$line" || return
        else
            is_output=
        fi
    done <"$ROOT/docs/$1.md"
    ((count > 0))
}
