/* Judges what the program does to watched memory. What is surely wrong ends the rank, and the rest
 * goes to the trace. Any thread may call these, while it has all rights. */
#ifndef CHAOS_WATCH_TOUCHES_H
#define CHAOS_WATCH_TOUCHES_H

#include "injector/watch/regions.h"

typedef struct {
    uintptr_t address;
    size_t size;    /* 0: only the instruction knows */
    uintptr_t code; /* the address of the instruction */
    bool is_store, is_return;
} touch_t;

/* In the handler of the signal that it has raised. */
void touches_judge(const touch_t *touch);

/* For a watchpoint, which comes after the instruction and cannot tell a load from a store. */
void touches_judge_hit(uintptr_t address, uintptr_t next_code);

/* Before the call at `site` frees this range. */
void touches_judge_free(uintptr_t start, size_t size, const char *call, uint64_t site);

#endif
