/* Values as people write them. Each parser names the cause when it fails. */
#ifndef CHAOS_PARSE_VALUES_H
#define CHAOS_PARSE_VALUES_H

#include "protocol/plan.h"
#include "runner/base/text.h"

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                 problem_t *problem);

/* Nanoseconds, or FOREVER. A number with no unit is refused. */
bool parse_duration(const char *text, uint64_t *value, problem_t *problem);

/* 4096, 64k, 64k-, -1m or 1k-8k. */
bool parse_size_range(const char *text, uint64_t *least, uint64_t *most, problem_t *problem);

bool parse_probability(const char *text, double *value, problem_t *problem);

/* 0-3,8 */
bool parse_ranks(const char *text, rank_set_t *set, problem_t *problem);

/* EIO, or a number. */
bool parse_errno(const char *text, int32_t *value, problem_t *problem);

/* The index of `text` among `names`, where `what` says what they name. */
bool parse_choice(const char *text, const char *what, const char *const *names, size_t count,
                  int *index, problem_t *problem);

/* Lower case, with '_' for '-': the form in which names are compared. */
char *name_normalised(const char *name);

#endif
