/* One call of OpenSHMEM in the making.
 *
 * Its API has some thousand typed functions, which differ only in what they pass by value. So each
 * is taken as one type that covers them all on x86-64: ten integer arguments, one floating one,
 * and both result registers. A long double passes through on the stack and in st(0). */
#ifndef CHAOS_SHMEM_CALL_H
#define CHAOS_SHMEM_CALL_H

#include "protocol/calls.h"

#include <stdint.h>

enum { SHMEM_ARGUMENTS = 10 };

typedef struct {
    uint64_t integer;
    double floating;
} shmem_result_t;

#define SHMEM_PARAMETERS                                                                           \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,            \
        uint64_t h, uint64_t i, uint64_t j, double floating

typedef shmem_result_t shmem_function_t(SHMEM_PARAMETERS);

typedef enum {
    ROLE_START,
    ROLE_EXIT,
    ROLE_LOCAL,
    ROLE_ACCESS, /* any other than these */
    ROLE_GET,
    ROLE_GET_VALUE,
    ROLE_UPDATE, /* an atomic */
    ROLE_FETCH,  /* an atomic on which a loop may spin */
    ROLE_PUT,
    ROLE_PUT_VALUE,
    ROLE_LOCK,
    ROLE_ALL,  /* a collective of all PEs, */
    ROLE_SET,  /* of an active set, */
    ROLE_TEAM, /* or of a team */
    /* The rest complete or order the puts before them. */
    ROLE_ORDER,
    ROLE_UNLOCK,
    ROLE_BARRIER,
    ROLE_SET_BARRIER
} shmem_role_t;

/* A row of protocol/shmem_table.h. */
typedef struct {
    uint16_t call;
    uint8_t role, argument, size;
} shmem_row_t;

typedef struct {
    shmem_row_t row;
    shmem_function_t *real;
    uint64_t site, words[SHMEM_ARGUMENTS];
    double floating;
} shmem_call_t;

static inline shmem_result_t shmem_make(const shmem_call_t *call)
{
    const uint64_t *w = call->words;

    return call->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], call->floating);
}

/* Makes the call, and notes in the record what it waits for. Any thread may call it. */
shmem_result_t shmem_observe(const shmem_call_t *call);

/* The row rides in a second floating register, which leaves the others as they came. */
shmem_result_t shmem_enter(SHMEM_PARAMETERS, double number);

#endif
