#ifndef CHAOS_WATCH_AGENT_H
#define CHAOS_WATCH_AGENT_H

/* Watches a host other than the command's. The first rank there starts it. It
 * returns once it has detached, and lives on until the run is over. */
int agent_main(const char *run_dir, const char *host_dir);

#endif
