/* Finds a place that is named as gdb would: FUNC, FUNC+OFFSET, FUNC:return or FILE:LINE. */
#ifndef CHAOS_PLACES_FIND_H
#define CHAOS_PLACES_FIND_H

#include "protocol/places.h"
#include "runner/model/stack.h"
#include "runner/places/module.h"

typedef LIST_OF(code_site_t) code_sites_t;

/* Adds each copy of the place in this module, also those that were inlined. */
void place_find(const module_t *module, const char *place, code_sites_t *sites);

/* Adds the stores of protocol/places.h. */
void place_find_stores(const module_t *module, const char *function, code_sites_t *sites);
void place_find_member(const module_t *module, const char *member, code_sites_t *sites);

/* Why it is in none of these modules, with the nearest names. The caller frees it. */
char *place_explain(const char *place, char *const *modules);

/* Is this FILE:LINE or FUNCTION that of the frame? */
bool place_names_frame(const char *text, const frame_t *frame);
/* A glob with a slash matches the end of the path, and one with none its last part. */
bool place_names_file(const char *glob, const char *path);

#endif
