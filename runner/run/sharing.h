/* Works out which sites use a file that another rank uses too. */
#ifndef CHAOS_RUN_SHARING_H
#define CHAOS_RUN_SHARING_H

#include "runner/model/result.h"

/* From a path to its uses. The caller frees it. */
GHashTable *sharing_create(void);
void sharing_add(GHashTable *paths, const char *path, int32_t rank, const char *site, bool changes);
/* Marks the sites. `work_dir` may be NULL. */
void sharing_mark(GHashTable *paths, const char *work_dir, coverage_t *coverage);

#endif
