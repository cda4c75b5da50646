/* `chaos serve-places`: answers one rank's questions of protocol/places.h. */
#ifndef CHAOS_PLACES_SERVER_H
#define CHAOS_PLACES_SERVER_H

/* Detaches itself, and serves its standard input until that is closed. It lists the modules that
 * it reads in the run's MODULES_FILE. */
int places_serve(const char *run_dir);

#endif
