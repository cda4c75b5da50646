/* Failures that pass. It logs each step of one for the report, keeps the silences on the board,
 * and hands a killed process's counts on to the one that takes its place. The board is one host's.
 * Any thread may call these. */
#ifndef CHAOS_RUNTIME_OUTAGE_H
#define CHAOS_RUNTIME_OUTAGE_H

#include "protocol/board.h"
#include "protocol/outage.h"
#include "protocol/plan.h"

/* As the library loads. */
void outage_prepare(void);
/* As the rank attaches, once its plan is active. */
void outage_attach(const plan_t *plan);

/* A failure acts in one life of the job, and only in processes that were started by then. */
bool outage_is_life(const plan_t *plan, uint32_t life);

/* This SPEC, a failure that passes, has fired. */
void outage_begin(const plan_t *plan, uint32_t index);
/* UCX aborts a process when some of its own sends fail. The failure has then ended that process as
 * a kill does, and if this returns true, it must die so and will be started again. */
bool outage_takes_abort(const char *file, const char *message);
void outage_note_error(void);
void outage_note_message(void);

/* The silence that keeps what `from` sends from reaching `to`, over this tcp device; "" stands for
 * any other transport. NULL if there is none. */
const silence_t *outage_silence(const plan_t *plan, int32_t from, int32_t to, const char *device);

#endif
