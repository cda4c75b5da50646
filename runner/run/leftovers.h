/* What the ranks have listed for the report: objects that were never freed, and notes. */
#ifndef CHAOS_RUN_LEFTOVERS_H
#define CHAOS_RUN_LEFTOVERS_H

#include "runner/model/result.h"

void leftovers_add(const char *run_dir, result_t *result);

#endif
