/* Names code addresses through libdw, each function as its own language writes it. Ranks run the
 * same code, as do a sweep's trials, so each address is looked up once. For one thread only. */
#ifndef CHAOS_WATCH_SYMBOLS_H
#define CHAOS_WATCH_SYMBOLS_H

#include "runner/model/stack.h"

#include <elfutils/libdwfl.h>

/* Adds a frame for the address, and one for each call inlined there. `process` may be NULL. */
void symbols_add_frames(Dwfl *process, Dwarf_Addr address, frames_t *frames);
/* ns::Solver::step for a C++ symbol, module::procedure for Fortran's. The caller frees it. */
char *symbol_readable(const char *symbol);

#endif
