/* Reads the journal of protocol/journal.h, and takes its changes back. Only while no job writes it.
 */
#ifndef CHAOS_WORKSPACE_UNDO_H
#define CHAOS_WORKSPACE_UNDO_H

#include "runner/base/list.h"

#include <time.h>

typedef struct {
    char *first_path; /* that this trial changed, or NULL */
    bool has_others;  /* another trial has changed something */
} authors_t;

/* Who has written the log. `trial` is the value of ENV_TRIAL. It may be read at any time. */
authors_t undo_authors(const char *journal, const char *trial);

/* Leaves the journal empty. Adds "PATH (why)" to `lost` for each change that stays; the originals
 * are then moved to a folder beside the journal, which the last item names. */
void undo_all(const char *journal, strings_t *lost);

/* For a journal whose command was killed whole, at about `last_alive`. If one of its files has
 * changed since, that is the user's work, and nothing is put back. Nor is it if the journal
 * `has_moved`, since its paths are those of the old place. Returns what to tell the user, or NULL
 * if the journal was empty. The caller frees it. */
char *undo_abandoned(const char *journal, struct timespec last_alive, bool has_moved);

#endif
