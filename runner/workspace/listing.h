/* The files of a directory at one moment, to find changes that the journal did not see. It leaves
 * out what chaos itself writes, and stops at LISTED_FILES, so that a large tree costs no more. */
#ifndef CHAOS_WORKSPACE_LISTING_H
#define CHAOS_WORKSPACE_LISTING_H

#include "runner/base/list.h"

enum { LISTED_FILES = 20000 };

/* From each path to a hash of its size and time. The caller unrefs it. */
GHashTable *listing_take(const char *directory);

/* Adds the paths that were made, changed or removed since. */
void listing_compare(GHashTable *before, const char *directory, strings_t *changed);

#endif
