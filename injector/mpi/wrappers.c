/* Makes the wrappers of every row of the table of calls. Fortran's bindings call PMPI_*, so each
 * call has two. The calls whose latency shows have a short path, which does what observe_call()
 * would; all others gather their arguments and go there. */
#include "injector/freedom/vary.h"
#include "injector/mpi/awaited.h"
#include "injector/mpi/observe.h"
#include "injector/mpi/shim.h"
#include "injector/mpi/site.h"
#include "injector/process/attach.h"
#include "injector/runtime/idle.h"

#pragma GCC diagnostic ignored "-Woverride-init" /* a call's roles replace those of NO_ARGS */

/* EACH_OF(f, a, b, ...) gives f(a), f(b), ... */
/* clang-format off */
#define EACH_1(f, a)       f(a)
#define EACH_2(f, a, ...)  f(a), EACH_1(f, __VA_ARGS__)
#define EACH_3(f, a, ...)  f(a), EACH_2(f, __VA_ARGS__)
#define EACH_4(f, a, ...)  f(a), EACH_3(f, __VA_ARGS__)
#define EACH_5(f, a, ...)  f(a), EACH_4(f, __VA_ARGS__)
#define EACH_6(f, a, ...)  f(a), EACH_5(f, __VA_ARGS__)
#define EACH_7(f, a, ...)  f(a), EACH_6(f, __VA_ARGS__)
#define EACH_8(f, a, ...)  f(a), EACH_7(f, __VA_ARGS__)
#define EACH_9(f, a, ...)  f(a), EACH_8(f, __VA_ARGS__)
#define EACH_10(f, a, ...) f(a), EACH_9(f, __VA_ARGS__)
#define EACH_11(f, a, ...) f(a), EACH_10(f, __VA_ARGS__)
#define EACH_12(f, a, ...) f(a), EACH_11(f, __VA_ARGS__)
#define EACH_13(f, a, ...) f(a), EACH_12(f, __VA_ARGS__)
#define EACH_FOR(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, count, ...) EACH_##count
#define EACH_OF(f, ...) EACH_FOR(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, __VA_ARGS__)
/* clang-format on */

#define PARAMETER(role) __typeof__(((call_args_t *)0)->role) role
#define GATHER(role)    .role = role
#define SCATTER(role)   args->role

static ALWAYS_INLINE bool has_short_path(call_kind_t kind, call_manner_t manner, bool takes_handle)
{
    return manner != MANNER_PREPARES && !takes_handle &&
           (kind == KIND_SEND || kind == KIND_RECEIVE || kind == KIND_PROBE ||
            kind == KIND_REQUESTS);
}

static ALWAYS_INLINE thread_entry_t *enter(call_t call, call_kind_t kind, call_manner_t manner,
                                           const call_args_t *args)
{
    if (manner == MANNER_POSTS) {
        return NULL;
    }

    thread_entry_t *entry = manner == MANNER_POLLS
                                ? idle_begin_poll(call, HANDLE(args->comm), args->peer, args->tag)
                                : thread_enter(call, HANDLE(args->comm), args->peer, args->tag);
    if (kind == KIND_REQUESTS && entry) {
        awaited_note_wait(args->requests, args->count);
    }
    return entry;
}

static ALWAYS_INLINE void leave(call_manner_t manner, thread_entry_t *entry)
{
    if (manner == MANNER_POLLS) {
        idle_end_poll(entry);
    } else {
        thread_leave(entry);
    }
}

static __attribute__((noinline)) int take_long_path(mpi_call_t *call)
{
    if (unlikely(!thread_state.is_caller)) {
        attach_rank();
        thread_register();
    }
    if (vary_is_wanted() && shim_is_active) {
        vary_interpose(call);
    }
    return observe_call(call);
}

/* The wrapper has another name in C, so that it need not repeat mpi.h's prototype. */
#define WRAP_AS(symbol, name, kind, manner, ...)                                                   \
    EXPORT int wrap_##symbol(EACH_OF(PARAMETER, __VA_ARGS__)) __asm__(#symbol);                    \
    static void *_Atomic short_##symbol; /* the real one, once the short path may be taken */      \
    static int call_##symbol(const call_args_t *args)                                              \
    {                                                                                              \
        static void *_Atomic cache;                                                                \
        void *real = RELAXED(cache);                                                               \
                                                                                                   \
        real = real ? real : symbol_need(#symbol, &cache);                                         \
        if (!vary_is_wanted() && !RELAXED(short_##symbol)) {                                       \
            short_##symbol = real;                                                                 \
        }                                                                                          \
        return ((__typeof__(&wrap_##symbol))real)(EACH_OF(SCATTER, __VA_ARGS__));                  \
    }                                                                                              \
    int wrap_##symbol(EACH_OF(PARAMETER, __VA_ARGS__))                                             \
    {                                                                                              \
        const call_args_t args = {NO_ARGS, EACH_OF(GATHER, __VA_ARGS__)};                          \
        __typeof__(&wrap_##symbol) real = (__typeof__(real))RELAXED(short_##symbol);               \
                                                                                                   \
        if (!has_short_path(KIND_##kind, MANNER_##manner, args.handle != NULL) ||                  \
            unlikely(!real || !thread_state.is_caller)) {                                          \
            return take_long_path(&(mpi_call_t){.call = CALL_##name,                               \
                                                .site = CALL_SITE(),                               \
                                                .real = call_##symbol,                             \
                                                .args = {NO_ARGS, EACH_OF(GATHER, __VA_ARGS__)}}); \
        }                                                                                          \
                                                                                                   \
        thread_entry_t *entry = enter(CALL_##name, KIND_##kind, MANNER_##manner, &args);           \
        int result = real(__VA_ARGS__);                                                            \
        if (MANNER_##manner == MANNER_POSTS && shim_is_active && result == MPI_SUCCESS &&          \
            args.request) {                                                                        \
            awaited_note_post(*args.request, CALL_##name, HANDLE(args.comm), args.peer, args.tag,  \
                              CALL_SITE());                                                        \
        }                                                                                          \
        leave(MANNER_##manner, entry);                                                             \
        return result;                                                                             \
    }

#define WRAP(name, ...) WRAP_AS(name, name, __VA_ARGS__) WRAP_AS(P##name, name, __VA_ARGS__)

FOREACH_MPI_CALL(WRAP)

#define WRAP_FINALIZE(symbol)                                                                      \
    static int call_##symbol(const call_args_t *args)                                              \
    {                                                                                              \
        (void)args;                                                                                \
        return REAL(symbol)();                                                                     \
    }                                                                                              \
    EXPORT int symbol(void)                                                                        \
    {                                                                                              \
        return take_long_path(&(mpi_call_t){.call = CALL_MPI_Finalize,                             \
                                            .site = CALL_SITE(),                                   \
                                            .real = call_##symbol,                                 \
                                            .args = {NO_ARGS}});                                   \
    }

WRAP_FINALIZE(MPI_Finalize)
WRAP_FINALIZE(PMPI_Finalize)
