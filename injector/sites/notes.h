/* The rank's file of sites, which protocol/sites.h describes, and the modules that its notes speak
 * of. Any thread may call these. */
#ifndef CHAOS_SITES_NOTES_H
#define CHAOS_SITES_NOTES_H

#include "protocol/sites.h"

/* Once, as the rank attaches. Without it, notes go to the heap and nobody reads them. */
void notes_open(const char *run_dir);
bool notes_are_kept(void);
extern __attribute__((visibility("hidden"))) sites_head_t *notes_head;

/* Copies a note of `size` bytes, and gives the copy, which lasts as long as the process. */
void *notes_add(note_kind_t kind, const void *note, size_t size);
/* Where a note lies in the file. */
uint32_t notes_offset(const void *note);

/* The program or library that holds this code, or NULL. */
const module_note_t *notes_module_at(uint64_t address);

#endif
