#include "injector/mpi/orphans.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    CROWD = 1024, /* lines */
    /* A small message may end before this many large ones that were matched earlier. */
    MOST_OVERTAKEN = 64
};

typedef struct line {
    struct line *older;
    int tag;
    operation_t *first, *last; /* never empty */
} line_t;

/* It is held while an orphan ends, so that no other thread's wait returns before its data is there.
 * Ending one may free a type, and so run a callback of the program's that waits. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static line_t *newest;
static atomic_size_t line_count;

static bool keeps_order(const operation_t *operation)
{
    return call_kind(operation->call) == KIND_RECEIVE && call_form(operation->call) == FORM_PLAIN &&
           operation->object;
}

void orphans_note_start(operation_t *operation)
{
    static _Atomic uint64_t starts;

    if (keeps_order(operation)) {
        operation->serial = ++starts;
    }
}

static line_t *line_for(const operation_t *operation, int tag)
{
    line_t *line = keeps_order(operation) ? newest : NULL;

    for (int looks = 0; line && looks < CROWD; line = line->older, looks++) {
        const operation_t *last = line->last;

        if (line->tag == tag && last->peer == operation->peer &&
            last->object == operation->object && keeps_order(last) &&
            last->serial < operation->serial) {
            return line;
        }
    }
    return NULL;
}

void orphans_adopt(operation_t *operation, int tag)
{
    pthread_mutex_lock(&lock);

    line_t *line = line_for(operation, tag);
    operation->next = NULL;
    if (line) {
        line->last = line->last->next = operation;
    } else {
        line = allocate(sizeof(*line));
        *line = (line_t){newest, tag, operation, operation};
        newest = line;
        line_count++;
    }
    pthread_mutex_unlock(&lock);
}

/* Moves those at its front that are complete to the list `ended`. */
static void take_complete(line_t *line, operation_t **ended)
{
    operation_t **link = &line->first, *kept = NULL;

    for (int overtaken = 0; *link && overtaken <= MOST_OVERTAKEN;) {
        operation_t *orphan = *link;

        if (abi.is_complete(orphan->request)) {
            *link = orphan->next;
            orphan->next = *ended;
            *ended = orphan;
        } else {
            kept = orphan;
            link = &orphan->next;
            overtaken++;
        }
    }
    line->last = *link ? line->last : kept;
}

void orphans_serve(void (*end)(operation_t *operation))
{
    operation_t *ended = NULL;

    if (!line_count) {
        return;
    }
    pthread_mutex_lock(&lock);

    size_t emptied = 0;
    for (line_t **link = &newest, *line; (line = *link);) {
        take_complete(line, &ended);
        if (line->first) {
            link = &line->older;
        } else {
            *link = line->older;
            free(line);
            emptied++;
        }
    }
    for (operation_t *orphan; (orphan = ended);) {
        ended = orphan->next;
        end(orphan);
    }
    line_count -= emptied; /* only now may another thread pass the lock by */
    pthread_mutex_unlock(&lock);
}

bool orphans_are_crowded(void)
{
    return RELAXED(line_count) >= CROWD;
}
