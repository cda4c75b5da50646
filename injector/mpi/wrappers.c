/* Makes the wrappers of every row of the table of calls: MPI_X, PMPI_X, and both for large counts.
 *
 * We stand directly before the library. If a profiling layer of the user's defines MPI_X, our MPI_X
 * only passes the call on to it, and we take up the calls of PMPI_* that the layer makes. It so
 * sees exactly what the program called.
 *
 * The calls whose latency shows have a short path, which does what observe_call() would. */
#include "injector/mpi/observe.h"
#include "injector/mpi/requests.h"
#include "injector/mpi/site.h"
#include "injector/mpi/vary.h"
#include "injector/runtime/idle.h"
#include "injector/watch/watch.h"

#include <dlfcn.h>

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
#define SCATTER(role)   call->args.role

/* What lies behind one wrapper. */
typedef struct {
    const char *name;
    void *_Atomic function;
    void *_Atomic short_function; /* the same, once the short path may be taken */
    bool is_layer;
} next_t;

static ALWAYS_INLINE bool has_short_path(call_kind_t kind, call_manner_t manner, call_form_t form)
{
    return manner != MANNER_PREPARES && form != FORM_LOOK && form != FORM_PARTITIONED &&
           (kind == KIND_SEND || kind == KIND_RECEIVE || kind == KIND_PROBE ||
            kind == KIND_REQUESTS);
}

static ALWAYS_INLINE thread_entry_t *enter(call_t call, call_kind_t kind, call_manner_t manner,
                                           const call_args_t *args, uint64_t site)
{
    if (manner == MANNER_POSTS) {
        return NULL;
    }

    handle_t comm = args->comm & abi.handle_mask;
    thread_entry_t *entry = manner == MANNER_POLLS
                                ? idle_begin_poll(call, comm, args->peer, args->tag)
                                : thread_enter(call, comm, args->peer, args->tag);
    if (likely(entry)) {
        entry->site = site;
    }
    if (kind == KIND_REQUESTS && entry) {
        requests_note_wait(args->requests, args->count);
    }
    return entry;
}

typedef struct {
    call_manner_t manner;
    thread_entry_t *entry;
} watch_t;

/* Also when an error handler throws. */
static ALWAYS_INLINE void leave(const watch_t *watch)
{
    if (watch->manner == MANNER_POLLS) {
        idle_end_poll(watch->entry);
    } else {
        thread_leave(watch->entry);
    }
}

static const void *library_of(const void *address)
{
    Dl_info found;

    return address && dladdr(address, &found) ? found.dli_fbase : NULL;
}

static COLD void look_up(next_t *next)
{
    void *_Atomic found = NULL;

    symbol_need(next->name, &found);
    next->is_layer =
        *next->name == 'M' && library_of(found) != library_of(symbol_next("PMPI_Init"));
    next->function = found;
}

/* A count or a handle of 32 bits leaves anything in the rest of its register. */
static void normalise(call_args_t *args, bool is_wide)
{
    handle_t *handles[] = {&args->out_type, &args->in_type, &args->target_type, &args->op,
                           &args->group,    &args->comm,    &args->win,         &args->handle};

    for (size_t i = 0; i < sizeof(handles) / sizeof(*handles); i++) {
        *handles[i] &= abi.handle_mask;
    }
    if (!is_wide) {
        args->out_count = (int)args->out_count;
        args->in_count = (int)args->in_count;
        args->target_count = (int)args->target_count;
        args->unit = (int)args->unit;
    }
}

/* MPI makes calls of its own, as its I/O does. A callback of the program's may make some too. */
static bool is_librarys_own(uint64_t site)
{
    static _Atomic uint64_t answers[1021]; /* twice the site, plus the answer */
    _Atomic uint64_t *slot = &answers[site % (sizeof(answers) / sizeof(*answers))];
    uint64_t answer = RELAXED(*slot);
    const void *code = (const void *)site;

    if (answer / 2 != site) {
        *slot = answer =
            2 * site + (library_of(code) == library_of(symbol_next("PMPI_Init")) ||
                        symbol_is_in(code, "mca_") || symbol_is_in(code, "libmca_") ||
                        symbol_is_in(code, "libopen-") || symbol_is_in(code, "liboshmem"));
    }
    return answer % 2;
}

static void leave_layer(const uint64_t *outer_site)
{
    thread_state.layer_site = *outer_site;
}

static int pass_to_layer(const mpi_call_t *call)
{
    __attribute__((cleanup(leave_layer))) uint64_t outer_site = thread_state.layer_site;

    thread_state.layer_site = outer_site ? outer_site : call->site;
    return call->make(call);
}

static __attribute__((noinline)) int take_long_path(next_t *next, mpi_call_t *call)
{
    UNWATCHED(call->site);

    if (unlikely(!RELAXED(next->function))) {
        look_up(next);
    }
    call->function = RELAXED(next->function);
    if (unlikely(next->is_layer)) {
        return pass_to_layer(call);
    }
    if (unlikely(!thread_state.is_caller)) {
        rank_attach();
        thread_register();
    }
    if (!vary_is_wanted() && !RELAXED(next->short_function)) {
        next->short_function = call->function;
    }
    /* A callback's tail call seems to come from the library, and may end what the program made. */
    bool may_end_something = call->args.freed || call->args.closed || call->args.dropped ||
                             call->args.requests || call_kind(call->call) == KIND_ABORT;
    if (thread_state.entry->call != CALL_nothing && !may_end_something &&
        is_librarys_own(call->site)) {
        return call->make(call);
    }
    call->site = thread_state.layer_site ? thread_state.layer_site : call->site;
    normalise(&call->args, call->is_wide || call_form(call->call) == FORM_PARTITIONED);
    return observe_call(call);
}

#define LONG_PATH(symbol, name, wide, ...)                                                         \
    take_long_path(&next_##symbol, &(mpi_call_t){.call = CALL_##name,                              \
                                                 .is_wide = wide,                                  \
                                                 .site = CALL_SITE(),                              \
                                                 .make = make_##name,                              \
                                                 .args = {NO_ARGS, __VA_ARGS__}})

#define WRAP_NARROW(symbol, name, kind, manner, form, ...)                                         \
    static next_t next_##symbol = {#symbol, .is_layer = false};                                    \
    WRAPPER(int, symbol, (EACH_OF(PARAMETER, __VA_ARGS__)))                                        \
    {                                                                                              \
        const call_args_t args = {NO_ARGS, EACH_OF(GATHER, __VA_ARGS__)};                          \
        __typeof__(&wrap_##symbol) real = (__typeof__(real))RELAXED(next_##symbol.short_function); \
                                                                                                   \
        if (!has_short_path(KIND_##kind, MANNER_##manner, FORM_##form) ||                          \
            unlikely(!real || !thread_state.is_caller)) {                                          \
            return LONG_PATH(symbol, name, false, EACH_OF(GATHER, __VA_ARGS__));                   \
        }                                                                                          \
                                                                                                   \
        __attribute__((cleanup(leave)))                                                            \
        watch_t watch = {MANNER_##manner,                                                          \
                         enter(CALL_##name, KIND_##kind, MANNER_##manner, &args, CALL_SITE())};    \
        int result = real(__VA_ARGS__);                                                            \
        if (MANNER_##manner == MANNER_POSTS && abi_is_active && result == MPI_SUCCESS &&           \
            args.request) {                                                                        \
            requests_note_post(abi_load(args.request, 0), CALL_##name, args.comm &abi.handle_mask, \
                               args.peer, args.tag, CALL_SITE());                                  \
        }                                                                                          \
        return result;                                                                             \
    }

#define WRAP_WIDE(symbol, name, ...)                                                               \
    static next_t next_##symbol = {#symbol, .is_layer = false};                                    \
    WRAPPER(int, symbol, (EACH_OF(PARAMETER, __VA_ARGS__)))                                        \
    {                                                                                              \
        return LONG_PATH(symbol, name, true, EACH_OF(GATHER, __VA_ARGS__));                        \
    }

/* Not every call has a form for large counts, but nobody calls the wrapper of one that has none. */
#define WRAP(name, kind, manner, form, ...)                                                        \
    static int make_##name(const mpi_call_t *call)                                                 \
    {                                                                                              \
        return ((int (*)(EACH_OF(PARAMETER, __VA_ARGS__)))call->function)(                         \
            EACH_OF(SCATTER, __VA_ARGS__));                                                        \
    }                                                                                              \
    WRAP_NARROW(name, name, kind, manner, form, __VA_ARGS__)                                       \
    WRAP_NARROW(P##name, name, kind, manner, form, __VA_ARGS__)                                    \
    WRAP_WIDE(name##_c, name, __VA_ARGS__)                                                         \
    WRAP_WIDE(P##name##_c, name, __VA_ARGS__)

FOREACH_MPI_CALL(WRAP)

static int make_MPI_Finalize(const mpi_call_t *call)
{
    return ((int (*)(void))call->function)();
}

#define WRAP_FINALIZE(symbol)                                                                      \
    static next_t next_##symbol = {#symbol, .is_layer = false};                                    \
    WRAPPER(int, symbol, (void))                                                                   \
    {                                                                                              \
        return LONG_PATH(symbol, MPI_Finalize, false, .x1 = 0);                                    \
    }

WRAP_FINALIZE(MPI_Finalize)
WRAP_FINALIZE(PMPI_Finalize)
