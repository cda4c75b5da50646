#include "injector/runtime/cycle.h"

#include "injector/runtime/symbols.h"
#include "protocol/hash.h"

#include <pthread.h>
#include <unwind.h>

enum { HASHED_WORDS = 512, REMEMBERED = 4096 };

/* DWARF's numbers of the registers that a call preserves. */
#if defined(__x86_64__)
static const int kept_registers[] = {3, 6, 12, 13, 14, 15};
#elif defined(__aarch64__)
static const int kept_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#else
#error "list the registers that a call preserves on this processor"
#endif

static const uint64_t *stack_end(void)
{
    static _Thread_local const uint64_t *end;
    pthread_attr_t attributes;
    void *start;
    size_t size;

    if (!end && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        end = (const uint64_t *)((char *)start + size);
        pthread_attr_destroy(&attributes);
    }
    return end;
}

static __attribute__((no_sanitize("address", "thread"))) uint64_t hash_stack(uint64_t hash,
                                                                             const uint64_t *word)
{
    const uint64_t *end = stack_end();
    uint64_t page_end = (uintptr_t)word | 4095;
    /* On a coroutine's stack, nothing is known to follow this page. */
    bool is_own = end > word && end - word < (1 << 27);

    for (int i = 0; i < HASHED_WORDS && (is_own ? word < end : (uintptr_t)word < page_end); i++) {
        hash = hash * UINT64_C(0x100000001b3) ^ *word++;
    }
    return hash;
}

/* Our frames and MPI's hold times and leftovers, so the hash starts at the program's. */
static _Unwind_Reason_Code hash_program(struct _Unwind_Context *frame, void *argument)
{
    uint64_t *hash = argument;
    const void *code = (const void *)_Unwind_GetIP(frame);

    if (symbol_is_in(code, "libchaos") || symbol_is_in(code, "libmpi") ||
        symbol_is_in(code, "liboshmem")) {
        return _URC_NO_REASON;
    }
    *hash = (uintptr_t)code;
    for (size_t i = 0; i < sizeof(kept_registers) / sizeof(*kept_registers); i++) {
        *hash = hash_mix(*hash, _Unwind_GetGR(frame, kept_registers[i]));
    }
    *hash = hash_mix(hash_stack(*hash, (const uint64_t *)_Unwind_GetCFA(frame)), 0);
    return _URC_NORMAL_STOP;
}

bool cycle_repeats(void)
{
    /* Threads share it: their stacks differ, and a lost entry only costs one more sample. */
    static _Atomic uint64_t seen[REMEMBERED];
    uint64_t hash = 0;

    _Unwind_Backtrace(hash_program, &hash);
    return hash && atomic_exchange(&seen[hash % REMEMBERED], hash) == hash;
}
