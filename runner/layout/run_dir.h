/* What the stages find of each other in a run's directory, which all hosts share. */
#ifndef CHAOS_LAYOUT_RUN_DIR_H
#define CHAOS_LAYOUT_RUN_DIR_H

#include <stdbool.h>

#define LAUNCHER_OUTPUT "output/launcher.txt"
/* The files that watchers and the command exchange. */
#define HOSTS_DIR   "hosts"
#define LIVE_SUFFIX ".live"

void run_dir_announce_end(const char *run_dir);
bool run_dir_end_announced(const char *run_dir);
/* Has a watcher on another host yet to clean up? */
bool run_dir_others_remain(const char *run_dir);

#endif
