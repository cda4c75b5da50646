/* Names a call site by the return address of its call, as linked. Modules are read once, and stay
 * open. For one thread only. */
#ifndef CHAOS_PLACES_CALL_SITE_H
#define CHAOS_PLACES_CALL_SITE_H

#include "protocol/sites.h"
#include "runner/model/site.h"

/* Replaces `name`, all but its call and its origin. */
void call_site_describe(const char *module, uint64_t offset, site_name_t *name);
void call_site_describe_script(const script_line_t *script, site_name_t *name);

/* FILE:LINE, or else the function, or else MODULE+0xOFFSET. The caller frees it. */
char *call_site_place(const char *module, uint64_t offset);

/* Does FILE:LINE or FUNCTION name it, or a function that it is inlined in? */
bool call_site_has_name(const char *module, uint64_t offset, const char *name);

/* Does one of the globs of --inside match its function, its source file or its module? */
bool call_site_is_inside(const char *module, uint64_t offset, char *const *globs);

#endif
