#!/usr/bin/env bats
# The ways in which users get chaos: a clone, the source archive and the Debian package.
# shellcheck disable=SC2154,SC2016

load ../suite

setup() {
    enter_test
    # bats's own folders are private to root.
    public=$(mktemp -d /tmp/chaos-test-XXXXXX)
    chmod 755 "$public"
    install -d -o nobody "$public/home"
    as_user=(setpriv --reuid nobody --regid nogroup --clear-groups
        env -i -C "$public/home" "HOME=$public/home" PATH=/usr/bin:/bin)
}

teardown() { rm -rf "$public"; }

# The build folder may still hold the packages of an earlier version.
version() { "$CHAOS" --version | cut -d' ' -f2; }

@test "a clone builds on the user's UCX tree; installed and moved, it serves a user after the clone is gone" {
    git clone --quiet "file://$ROOT" clone
    clone/injector/patches/fetch-source.sh ucx 1.13.1 "$public/ucx"
    sed -i 's/define(\[ucx_ver_patch\], *1)/define([ucx_ver_patch], 7)/' "$public/ucx/configure.ac"
    run -0 make -C clone run NP=8 CFLAGS='-O0 -g' UCX_SRC="$public/ucx" </dev/null 3>&-
    assert_output --partial ucp_rndv_ats_handler
    [ ! -e "$public/ucx/src/ucs/debug/fault.h" ]
    (umask 077; make -s -C clone install DESTDIR="$PWD/stage" PREFIX=/opt/chaos)
    rm -rf clone
    mv stage/opt/chaos "$public/moved tree"

    local chaos=("${as_user[@]}" "$public/moved tree/bin/chaos")
    run -0 "${chaos[@]}" run --job alltoall --np 8 --json
    assert_output --partial '"1.13.1"'
    run -0 "${chaos[@]}" run --job alltoall --np 8 --json --ucx instrumented
    assert_output --partial '"1.13.7"'
    run -0 "${chaos[@]}" run --fault dup_ats --np 8 --expect crash
    assert_output --partial ucp_rndv_ats_handler
    grep -q ucp_rndv_ats_handler "$public"/home/chaos-results/*/gdb/*.txt
    run -0 "${chaos[@]}" run --ucx instrumented --scenario persistent_lost_completion --expect hang
    assert_output --partial "persistent_threads.c:"
    run -0 "${chaos[@]}" doctor
}

@test "the Debian package runs the main job and a sweep, and leaves the system's UCX in place" {
    make -s -C "$ROOT" deb
    package=$ROOT/build/chaos_$(version)_$(dpkg --print-architecture).deb
    # Installed into overlays that vanish with this test.
    run -0 unshare --mount bash -ec '
        mount -t tmpfs tmpfs "$PWD" && cd "$PWD"
        for folder in usr var etc; do
            mkdir "$folder" "$folder.work"
            mount -t overlay -o "lowerdir=/$folder,upperdir=$folder,workdir=$folder.work" overlay "/$folder"
        done
        dpkg --install "$1"
        ldconfig
        ldconfig -p | grep -c lib/chaos && exit 1
        dpkg --verify libucx0
        "${@:2}" chaos run --fault dup_ats --np 8 --expect crash
        "${@:2}" mpicc -g /usr/share/doc/chaos/docs/examples/halo.c -o halo
        "${@:2}" chaos sweep --np 2 --first --no-shrink -- ./halo || [ $? = 1 ]
        dpkg --purge chaos
        [ ! -e /usr/lib/chaos ]' test "$package" "${as_user[@]}" </dev/null 3>&-
    assert_output --partial ucp_rndv_ats_handler
    assert_output --partial "MPI_Send at halo.c:10"
    dpkg-deb --contents "$package" >contents
    grep -q usr/lib/chaos/ucx/LICENSE contents
    grep -q usr/lib/chaos/openmpi/LICENSE contents
}

@test "where no source can be had, the archive builds a tool for the system's UCX" {
    make -s -C "$ROOT" dist
    tar -xf "$ROOT/build/chaos-$(version).tar.gz" --strip-components 1
    run -0 "$ROOT/bats/full/loopback-only.sh" make CFLAGS=-O0
    assert_output --partial "cannot get Debian's source package ucx"
    assert_output --partial "Building without the instrumented UCX"
    CHAOS=$PWD/build/bin/chaos
    gives hang 'drop_ats rank=1 nth=1' alltoall shm
    assert_chaos '.ucx == "system"'
    run -2 "$CHAOS" run --fault miss_async
    assert_output --partial "built without the instrumented UCX"
}

@test "the modulefile finds the command, the man pages and the header" {
    make -s -C "$ROOT" install PREFIX="$PWD/installed"
    mv installed "$public/tree"
    run -0 "${as_user[@]}" bash -ec '
        . /usr/share/modules/init/bash
        module use "$1/share/modulefiles"
        module load chaos
        command -v chaos
        [ -z "${LD_LIBRARY_PATH:-}" ]
        man --warnings chaos 2>&1
        man --warnings 3 chaos_loop 2>&1
        echo "#include <chaos.h>" | cc $(pkg-config --cflags chaos) -fsyntax-only -x c -' test "$public/tree"
    assert_line --index 0 "$public/tree/bin/chaos"
    assert_output --partial reorder_ud
    assert_output --partial chaos_corrupt
    refute_output --partial "warning:"
}
