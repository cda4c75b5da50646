/* Says whose an address is, where the address itself does not: those of UCT, and the ports of
 * listeners and their clients. Each rank enters its own in a table on the board, so this holds on
 * one host. Any thread may call these. */
#ifndef CHAOS_UCX_DIRECTORY_H
#define CHAOS_UCX_DIRECTORY_H

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

void directory_enter(const void *address, size_t length);
/* NO_PEER if no rank has entered it. */
int32_t directory_find(const void *address, size_t length);

/* The same for the port of an IPv4 or IPv6 address. */
void directory_enter_port(const struct sockaddr *address);
int32_t directory_find_port(const struct sockaddr *address);

#endif
