/* The faults that are choices of UCP's configuration. */
#ifndef CHAOS_INJECTOR_UCX_CHOICES_H
#define CHAOS_INJECTOR_UCX_CHOICES_H

#include <ucp/api/ucp.h>

/* Hits ucp/init, and lays those that fire over the configuration. */
void choices_apply(ucp_config_t *config);

#endif
