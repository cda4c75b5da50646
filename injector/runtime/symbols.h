/* Finds the functions that the injector stands in front of. */
#ifndef CHAOS_RUNTIME_SYMBOLS_H
#define CHAOS_RUNTIME_SYMBOLS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORT        __attribute__((visibility("default")))
#define INTERNAL      __attribute__((visibility("hidden"))) /* reached with no table */
#define COLD          __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNPACK(...)   __VA_ARGS__
#define RELAXED(x)    atomic_load_explicit(&(x), memory_order_relaxed)
#define likely(x)     __builtin_expect(!!(x), 1)
#define unlikely(x)   __builtin_expect(!!(x), 0)

/* NULL if no loaded library defines it. */
void *symbol_find(const char *name);

/* In any loaded library, however it was loaded. It is slow. */
void *symbol_search(const char *name);

/* Do two loaded libraries define it? A wrapper cannot tell which of them its caller means. */
bool symbol_has_two_definers(const char *name);

/* The definition that ours stands in front of, or NULL. */
void *symbol_next(const char *name);

/* The same, and ends the process if there is none: its caller could not have been linked. */
COLD void *symbol_need(const char *name, void *_Atomic *cache);

/* Is this code address in a library whose file name starts with `prefix`? */
bool symbol_is_in(const void *address, const char *prefix);

/* For system calls: only those that UCX makes are points. */
#define CALLER __builtin_return_address(0)
bool symbol_is_ucx(const void *caller);

/* The next definition of a function, with the type of its declaration. */
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic cache_;                                                               \
        void *found_ = RELAXED(cache_);                                                            \
        (__typeof__(&(name)))(likely(found_) ? found_ : symbol_need(#name, &cache_));              \
    })

/* Starts the definition of a wrapper for a function of libc. It has another name in C, since the
 * headers may inline that function, rename it or lack it. NEXT(name) is the one that it wraps. */
#define WRAPPER(type, name, parameters)                                                            \
    EXPORT type wrap_##name parameters __asm__(#name);                                             \
    type wrap_##name parameters

#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic cache_;                                                               \
        void *found_ = RELAXED(cache_);                                                            \
        (__typeof__(&wrap_##name))(likely(found_) ? found_ : symbol_need(#name, &cache_));         \
    })

/* REAL() for a hot path: defines real_NAME, which is called through RELAXED().
 * It starts as a stub that looks the function up, so that a caller has no branch
 * to take and no argument to save around it. */
#define DEFINE_REAL(type, name, parameters, arguments)                                             \
    static type find_##name parameters;                                                            \
    static __typeof__(&(name)) _Atomic real_##name = find_##name;                                  \
    static COLD type find_##name parameters                                                        \
    {                                                                                              \
        real_##name = REAL(name);                                                                  \
        return real_##name arguments;                                                              \
    }

#endif
