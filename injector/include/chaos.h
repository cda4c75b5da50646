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

/* One place in the program. It looks the injector up once. */
struct chaos_site {
    int (*hit)(int point, int can_fail);
    int point; /* 0 until it is looked up; then its number plus one, or -1 */
};

static inline int chaos_visit(struct chaos_site *site, const char *name, int can_fail)
{
    int point = __atomic_load_n(&site->point, __ATOMIC_ACQUIRE);

    if (point == 0) {
        int (*enrol)(const char *), (*hit)(int, int);
        void *hooks[2] = {chaos_find_hook("chaos_hook_register"),
                          chaos_find_hook("chaos_hook_point")};

        memcpy(&enrol, &hooks[0], sizeof(enrol));
        memcpy(&hit, &hooks[1], sizeof(hit));
        point = enrol ? enrol(name) + 1 : 0;
        point = point ? point : -1;
        __atomic_store_n(&site->hit, hit, __ATOMIC_RELAXED);
        __atomic_store_n(&site->point, point, __ATOMIC_RELEASE);
    }
    return point > 0 && __atomic_load_n(&site->hit, __ATOMIC_RELAXED)(point - 1, can_fail);
}

#define CHAOS_VISIT(name, can_fail)                                                                \
    __extension__({                                                                                \
        static struct chaos_site chaos_site_;                                                      \
        chaos_visit(&chaos_site_, name, can_fail);                                                 \
    })

/* Marks the point user/NAME, where `chaos` can pause the thread. NAME is a constant string.
 * Outside `chaos` it costs a load and a branch. */
#define CHAOS_POINT(name) ((void)CHAOS_VISIT(name, 0))

/* The same, and true with errno set when the fault `fail_point` fires there:
 *
 *     if (CHAOS_FAIL("save") || write(fd, data, size) < 0) { ... } */
#define CHAOS_FAIL(name) CHAOS_VISIT(name, 1)

#endif
