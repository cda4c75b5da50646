/* A rank asks, and a process of `chaos serve-places` answers, where in a program or library a place
 * is. Both are of one build. An answer is a uint32_t count, and that many code_site_t. */
#ifndef CHAOS_PROTOCOL_PLACES_H
#define CHAOS_PROTOCOL_PLACES_H

#include "faults/points.h"

typedef enum {
    ASK_PLACE,     /* `text`, as gdb would name it */
    ASK_CALL,      /* does `text` name the call that returns to `offset`? If so, one site */
    ASK_FUNCTIONS, /* the entry of each function whose name matches the globs in `text` */
    ASK_STORES,    /* in each inlined copy of the function `text`: each store of a pointer through
                      another */
    ASK_MEMBER,    /* for `text` as STRUCT.MEMBER: one site, whose offset is the member's */
    ASK_WINDOWS /* in the function at `offset`: after each call, and each access to shared memory */
} question_kind_t;

typedef struct {
    uint32_t kind;
    uint64_t offset;
    char module[1024], text[POINT_NAME_SIZE];
} question_t;

/* How an instruction runs while a trap stands in its place. */
typedef enum {
    RESUME_UNKNOWN,      /* it was not decoded, so the trap must go first */
    RESUME_COPY,         /* from a copy */
    RESUME_JUMP,         /* to `target` */
    RESUME_BRANCH,       /* to `target`, on the condition in the low bits of bytes[0] */
    RESUME_CALL,         /* of `target` */
    RESUME_CALL_INDIRECT /* `bytes` is the same as a jump */
} resume_t;

typedef struct {
    uint64_t offset, target; /* as linked */
    uint8_t resume, length;
    uint8_t displacement_at; /* in `bytes`, of one that is relative to the instruction; else 0 */
    bool is_entry;           /* of a function that was called, and so can be returned from */
    uint8_t base, source;    /* of such a store: its registers, as ucontext_t numbers them */
    uint8_t bytes[16];
    char name[POINT_NAME_SIZE - 8]; /* FUNC+OFFSET */
} code_site_t;

#endif
