#include "injector/runtime/cycle.h"

#include "arch/arch.h"
#include "injector/runtime/symbols.h"
#include "protocol/hash.h"

#include <unwind.h>

enum { HASHED_WORDS = 512, MOST_OWN_WORDS = 1 << 20, REMEMBERED = 4096 };

static _Unwind_Reason_Code note_outermost(struct _Unwind_Context *frame, void *end)
{
    *(uintptr_t *)end = _Unwind_GetCFA(frame);
    return _URC_NO_REASON;
}

/* Of its outermost frame: above that a thread has its own variables, which we keep changing. */
static const uint64_t *stack_end(void)
{
    static _Thread_local uintptr_t end;

    if (!end) {
        _Unwind_Backtrace(note_outermost, &end);
    }
    return (const uint64_t *)end;
}

static __attribute__((no_sanitize("address", "thread"))) uint64_t hash_stack(uint64_t hash,
                                                                             const uint64_t *word)
{
    const uint64_t *end = stack_end();
    uint64_t page_end = (uintptr_t)word | 4095;
    /* On a coroutine's stack, nothing is known to follow this page. */
    bool is_own = end > word && end - word < MOST_OWN_WORDS;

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

    size_t count;
    const int *kept_registers = arch_kept_registers(&count);
    if (!count) { /* a counter may hide in a register that we cannot read */
        *hash = 0;
        return _URC_NORMAL_STOP;
    }
    for (size_t i = 0; i < count; i++) {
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
