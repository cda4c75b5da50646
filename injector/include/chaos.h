/* Optional calls for programs under test. The header needs no library: the
 * calls find the injector when `chaos` has loaded it, and otherwise fall back
 * as described. Copy it into your tree if you like. With glibc older than
 * 2.34, link with -ldl. */
#ifndef CHAOS_H
#define CHAOS_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void *chaos_find_hook(const char *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    void *hook = program ? dlsym(program, name) : NULL;
    if (program) {
        dlclose(program);
    }
    return hook;
}

/* Lets one launch of a sweep try many schedules:
 *
 *     while (chaos_loop()) { one_self_contained_test(); }
 *
 * Outside a sweep the body runs exactly once. Every rank calls it, from one
 * thread, and leaves nothing of its own in flight at the end of the body. */
static inline int chaos_loop(void)
{
    static int inside;
    int (*next)(void);
    void *hook = chaos_find_hook("chaos_hook_loop");
    memcpy(&next, &hook, sizeof(next));
    inside = !inside || (hook && next());
    return inside;
}

/* Says that the program found wrong data, and does not return. Under `chaos`
 * the verdict is `corrupt`; without it the program exits with status 1. */
static inline void chaos_corrupt(const char *what)
{
    void (*report)(const char *);
    void *hook = chaos_find_hook("chaos_hook_corrupt");
    memcpy(&report, &hook, sizeof(report));
    fprintf(stderr, "wrong data: %s\n", what);
    if (hook) {
        report(what);
    }
    _Exit(1);
}

#endif
