/* records.bin, which holds the snapshots of a run.
 *
 * After its header, version 2 has the names of its points and of its calls, each list parted by
 * spaces and led by its length. Then for each rank come its fixed part and the sections of
 * FOREACH_SECTION, each led by its count and the size of one item. Version 1 had no names and no
 * sizes, which records_v1.h supplies. */
#ifndef CHAOS_WATCH_RECORDS_H
#define CHAOS_WATCH_RECORDS_H

#include "runner/watch/snapshot.h"

#define RECORDS_FILE "records.bin"

bool snapshots_save(const char *path, const snapshots_t *list, problem_t *problem);
/* Both add to the list. No input, however damaged, gives an index out of range
 * or a string with no end. */
bool snapshots_parse(const void *data, size_t size, snapshots_t *list, problem_t *problem);
bool snapshots_load(const char *path, snapshots_t *list, problem_t *problem);

#endif
