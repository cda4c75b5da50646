/* Stacks as reports show them: trimmed of the machinery, and grouped. */
#ifndef CHAOS_DIAGNOSE_FRAMES_H
#define CHAOS_DIAGNOSE_FRAMES_H

#include "runner/base/json.h"

/* Both return a new array. The first starts at the code that failed. The
 * second leaves out where in its polling loop a thread happened to be. */
json_t *frames_of_ending(const json_t *raw);
json_t *frames_of_thread(const json_t *raw);

/* The program's frame that called MPI or UCP, or its innermost; else NULL. */
const json_t *frames_call_site(const json_t *frames);

/* The first few functions, joined by " < ". The caller frees it. */
char *frames_summary(const json_t *frames, size_t count);

/* Adds the rank to the entry of `groups` that has this stack, or adds one.
 * `index` is a JSON object that the caller keeps between calls. */
json_t *frames_group(json_t *groups, json_t *index, const json_t *frames, int32_t rank);
/* Before any is added: gives this stack a group of its own, which others in the
 * same MPI call join only if they poll from the same place inside it. */
void frames_set_apart(json_t *index, const json_t *frames);

/* What host_examine() found of one rank. */
const json_t *examined_rank(const json_t *examined, int32_t rank);

#endif
