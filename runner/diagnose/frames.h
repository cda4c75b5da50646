/* Stacks as reports show them: trimmed of the machinery, and grouped. */
#ifndef CHAOS_DIAGNOSE_FRAMES_H
#define CHAOS_DIAGNOSE_FRAMES_H

#include "runner/model/result.h"
#include "runner/model/stack.h"

/* Both return a new list. The first starts at the code that failed. The
 * second leaves out where in its polling loop a thread happened to be. */
frames_t frames_of_ending(const frames_t *raw);
frames_t frames_of_thread(const frames_t *raw);

/* The program's own innermost frame, past libraries, bindings and their headers; else NULL. */
const frame_t *frames_call_site(const frames_t *frames);
/* Its file:line, or its function where it has none. */
const char *frame_place(const frame_t *frame);
/* The first few functions, joined by " < ". The caller frees it. */
char *frames_summary(const frames_t *frames, size_t count);

/* From a stack's key to its group, kept by the caller between the calls below. */
GHashTable *frames_new_index(void);
/* Adds the rank to the group that has this stack, or adds a group. It lasts until the next call. */
stack_group_t *frames_group(stack_groups_t *groups, GHashTable *index, const frames_t *frames,
                            int32_t rank);
/* Before any is added: gives this stack a group of its own, which others in the
 * same MPI call join only if they poll from the same place inside it. */
void frames_set_apart(GHashTable *index, const frames_t *frames);

/* The module of the outermost frame that is no library's; NULL if there is none. */
const char *frames_program(const frames_t *frames);

#endif
