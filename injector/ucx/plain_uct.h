/* A program that calls UCT itself, with no UCP above it. */
#ifndef CHAOS_UCX_PLAIN_UCT_H
#define CHAOS_UCX_PLAIN_UCT_H

#include <uct/api/uct.h>

/* For an interface of such a program: its progress counts as a poll. */
void plain_uct_install(uct_iface_ops_t *ops);

#endif
