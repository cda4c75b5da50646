#!/usr/bin/env bash
# Builds a UCX tree in place: build-ucx.sh SOURCE_DIR STAGE_DIR [CONFIGURE_ARG]...
# The libraries get no run path, so the staged tree can be moved.
set -euo pipefail

source=$1 stage=$(realpath -m "$2")
shift 2
log=$(realpath "$source").log

build() {
    cd "$source" &&
        { [ -x configure ] && [ ! -x autogen.sh ] || ./autogen.sh; } &&
        ./configure --prefix=/ --libdir=/lib --includedir=/include \
            --enable-mt --enable-assertions --enable-cma \
            --enable-frame-pointer --with-verbs --with-rdmacm \
            --without-java --without-go --without-cuda --without-rocm \
            --without-fuse3 --without-knem --without-xpmem \
            --disable-backtrace-detail --disable-static \
            --disable-doxygen-doc "$@" &&
        sed -i 's/^hardcode_libdir_flag_spec=.*/hardcode_libdir_flag_spec=""/' libtool &&
        for layer in ucm ucs uct ucp; do
            make -C "src/$layer" -j"$(nproc)" || return
            make -C "src/$layer" install DESTDIR="$stage" || return
        done
}

unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS LDFLAGS DESTDIR
rm -rf "$stage"
if ! (build "$@") >"$log" 2>&1; then
    tail -n 30 "$log" >&2
    echo "UCX did not build; the whole log is $log" >&2
    exit 1
fi
