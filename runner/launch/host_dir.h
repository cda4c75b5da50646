/* The private directory in RAM where a host's ranks keep their records, and
 * the marks by which the hosts of a run know that it is over. */
#ifndef CHAOS_LAUNCH_HOST_DIR_H
#define CHAOS_LAUNCH_HOST_DIR_H

#include "runner/base/text.h"

/* In the run's directory: the files that watchers and the command exchange. */
#define HOSTS_DIR   "hosts"
#define LIVE_SUFFIX ".live"

/* A name that no one can guess. The caller frees it. */
char *host_dir_name(void);

/* For the watcher, who keeps the descriptor open. It also clears away the
 * directories of this user's runs whose every process of ours was killed. */
int host_dir_claim(const char *host_dir);

/* For ranks that are not our descendants, as under srun or on another host. */
void host_dir_kill_ranks(const char *host_dir);

/* Also removes the files that the ranks noted as litter. */
void host_dir_remove(const char *host_dir);

void host_dir_announce_end(const char *run_dir);
bool host_dir_end_announced(const char *run_dir);

/* Has a watcher on another host yet to clean up? */
bool host_dir_others_remain(const char *run_dir);

#endif
