/* `chaos serve-places`: answers one rank's questions of protocol/places.h. */
#ifndef CHAOS_PLACES_SERVER_H
#define CHAOS_PLACES_SERVER_H

/* Detaches itself, and serves its standard input until that is closed. Each module in which it
 * looks for a place is added to the file `modules`. */
int places_serve(const char *modules);

#endif
