/* A network, and hosts, of a job's own. They are Linux's namespaces, and need no root where users
 * may make those. Each function changes the calling process, which must have one thread. */
#ifndef CHAOS_LAUNCH_NAMESPACES_H
#define CHAOS_LAUNCH_NAMESPACES_H

#include "runner/base/text.h"

/* It has loopback and two devices, and reaches nothing else. */
bool namespaces_enter_network(problem_t *problem);
/* Inside that network: shows `source` in place of `target`. */
bool namespaces_bind(const char *source, const char *target, problem_t *problem);
/* The host has this name, shares no memory with the others, and has its own of each folder that is
 * local on a cluster. What is in those already stays visible. `private` is an empty folder. */
bool namespaces_enter_host(const char *name, const char *private, problem_t *problem);

#endif
