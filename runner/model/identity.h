/* What a bad end is known by. Its signature is printed from this. It owns its texts. */
#ifndef CHAOS_MODEL_IDENTITY_H
#define CHAOS_MODEL_IDENTITY_H

#include "runner/base/schema.h"

typedef struct {
    char *what;    /* the verdict and the way in which the job failed */
    char *site;    /* the identity of the call site at which it did, if there is one */
    char *trigger; /* the call whose disturbance brings it about; only a sweep finds that out */
    char *job;     /* of a suite; it counts only where no site does */
    char *clue;    /* the shape of what the job or an oracle last said */
    /* Many bugs end in this one way, as with an exit status, so only a trigger tells them apart. */
    bool is_general;
} identity_t;

extern const schema_t identity_schema;

/* The caller frees both. The second leaves out the trigger, and so is the signature of a run. */
char *identity_signature(const identity_t *identity);
char *identity_symptom(const identity_t *identity);

/* Do they fail alike, whatever brought that about? */
bool identities_fail_alike(const identity_t *a, const identity_t *b);

#endif
