/* Stacks as a host's watcher takes them from its ranks. Each struct owns all that it points to. */
#ifndef CHAOS_MODEL_STACK_H
#define CHAOS_MODEL_STACK_H

#include "runner/base/schema.h"

typedef struct {
    char *function; /* as its language writes it */
    char *location; /* file:line, or else the module */
    char *module;
    bool is_system; /* from a header of the compiler or of a library */
    char *file;     /* the whole path of its source; NULL or empty if that is not known */
    int32_t line;
} frame_t;

typedef LIST_OF(frame_t) frames_t; /* innermost first */

typedef struct {
    int32_t tid;
    frames_t frames;
} thread_stack_t;

/* A return address in a rank's record. */
typedef struct {
    int64_t address;
    char *location;
    char *module; /* its path; empty if it is not known */
    int64_t offset;
} site_t;

typedef struct {
    int32_t rank;
    frames_t ending; /* where it failed; empty if it did not */
    LIST_OF(thread_stack_t) threads;
    LIST_OF(site_t) sites;
} rank_stacks_t;

typedef struct {
    LIST_OF(rank_stacks_t) ranks;
    strings_t notes; /* what could not be had */
} evidence_t;

/* How much is taken from the ranks. Each includes those before it. */
typedef enum { DEPTH_OF_ENDINGS, DEPTH_OF_SITES, DEPTH_OF_THREADS } depth_t;

extern const schema_t frame_schema, rank_stacks_schema, evidence_schema;

/* One of the injector's functions. */
bool frame_is_ours(const frame_t *frame);

/* One of those that the kernel calls for a signal. */
bool frame_is_handler(const frame_t *frame);

void frames_add(frames_t *frames, const frame_t *frame);
void frames_clear(frames_t *frames);
#define OWNED_FRAMES __attribute__((cleanup(frames_clear)))

#endif
