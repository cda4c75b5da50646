/* The private directory in RAM where a host's ranks keep their records. */
#ifndef CHAOS_LAYOUT_HOST_DIR_H
#define CHAOS_LAYOUT_HOST_DIR_H

#include "runner/base/text.h"

/* A name that no one can guess; inside a suite's own, unless `parent` is NULL. The caller frees it.
 */
char *host_dir_name(const char *parent);

/* For the watcher, who keeps the descriptor open. It also clears away the
 * directories of this user's runs whose every process of ours was killed. */
int host_dir_claim(const char *host_dir);

/* For ranks that are not our descendants, as under srun or on another host. */
void host_dir_kill_ranks(const char *host_dir);

/* Also removes the files that the ranks noted as temporary, and the private System V segments of
 * those that did not end well. */
void host_dir_remove(const char *host_dir);

#endif
