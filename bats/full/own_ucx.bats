#!/usr/bin/env bats
# With no option, a job runs on the UCX that it would load anyway.
# shellcheck disable=SC2154

load ../suite
load ../stack

TODAY=$ROOT/build/stacks/openmpi-5.0+ucx-1.22/lib

@test "our build stands in only for its own release" {
    quick_run --launcher none -- "$PROGRAMS/two_workers"
    assert_chaos '.verdict == "pass" and .ucx == "instrumented" and .ucx_version == "1.13.1"'
    LD_LIBRARY_PATH=$TODAY quick_run --launcher none -- "$PROGRAMS/two_workers"
    assert_chaos '.verdict == "pass" and .ucx == "system" and (.ucx_version | startswith("1.22"))'
}

@test "a UCX whose libraries are renamed, as in a Python wheel, gets faults" {
    local name file renames=()
    cc -shared -fPIC -D_GNU_SOURCE -I"$ROOT" -I"$ROOT/injector/include" "$ROOT/bats/programs/two_workers.c" -lucp -lucs -o app.so
    printf '%s\n' '#include <dlfcn.h>' \
        'int main(void) { return ((int (*)(void))dlsym(dlopen("./app.so", RTLD_NOW), "main"))(); }' >host.c
    cc host.c -o app
    for name in ucp uct ucs ucm; do
        cp "$TODAY/lib$name.so.0" "lib$name-5e1f.so.0.0.0"
        patchelf --set-soname "lib$name-5e1f.so.0.0.0" "lib$name-5e1f.so.0.0.0"
        renames+=(--replace-needed "lib$name.so.0" "lib$name-5e1f.so.0.0.0")
    done
    for file in app.so lib*; do
        patchelf "${renames[@]}" "$file"
        patchelf --set-rpath "$PWD" "$file"
    done
    export UCX_MODULE_DIR=$PWD # or it would load the system's plug-ins, and with them the system's UCX
    control --launcher none -- ./app
    quick_run --launcher none --fault delay_msg -- ./app
    assert_chaos '.verdict == "pass" and (.ucx_version | startswith("1.22"))'
}
