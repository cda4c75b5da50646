/* Which build of the program a sweep has tested: its files, their libraries and its inputs. Trials
 * of two builds must not add up to one answer. */
#ifndef CHAOS_SWEEP_PROGRAMS_H
#define CHAOS_SWEEP_PROGRAMS_H

#include "runner/base/list.h"

/* Adds those that the sweep does not list yet. One that is gone is left out. */
bool programs_add(const char *sweep_dir, const strings_t *paths, problem_t *problem);

/* False, naming the file, if one is no longer as the sweep lists it. */
bool programs_are_unchanged(const char *sweep_dir, problem_t *problem);

/* False, naming the file, if two sweeps list it differently. */
bool programs_agree(const char *sweep_dir, const char *other_dir, problem_t *problem);

#endif
