/* Tells a GPU's memory from the host's, which alone we may read and write. Any thread may ask. */
#ifndef CHAOS_RUNTIME_DEVICE_H
#define CHAOS_RUNTIME_DEVICE_H

/* As MPI starts, and again whenever the program may have loaded a library. */
void device_look_for_drivers(void);

/* Why the host must not touch this address, or NULL if it may. */
const char *device_objection(const void *address);

#endif
