/* Why a culprit is one, in words. The fault log only adds who did it. */
#ifndef CHAOS_DIAGNOSE_CULPRIT_H
#define CHAOS_DIAGNOSE_CULPRIT_H

#include "runner/diagnose/blame.h"

/* The lines under a culprit that say why, each led by `indent`. The caller frees them. */
char *explain_culprit(const blame_t *blame, int32_t rank, const char *indent);

#endif
