/* Programming models: what a rank's waits and tags mean. A new model is a row in model.c. */
#ifndef CHAOS_DIAGNOSE_MODEL_H
#define CHAOS_DIAGNOSE_MODEL_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t context, source, tag; /* source: within its communicator, or NO_PEER for any */
    bool any_tag;
} tag_parts_t;

typedef struct {
    const char *name;
    uint32_t flag; /* of the record, by which it is known; 0 matches every rank */
    /* NULL where the UCP tags are the program's own, or packed in an unknown way. */
    tag_parts_t (*read_tag)(uint64_t tag, uint64_t mask);
    const char *noun;        /* for a rank, if it has another */
    bool has_own_workers;    /* the program makes them */
    bool lists_awaited;      /* the record says which requests a wait is for */
    bool needs_finalize;     /* it is an error to exit without */
    bool polls_while_ending; /* so a message that has not arrived by then is lost */
    const char *blind_spot;  /* what a hang's cause is a guess without; NULL if nothing */
} model_t;

const model_t *model_of(uint32_t rank_flags);

#endif
