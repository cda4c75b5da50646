/* What a sweep may try: its cells, which are the jobs at each rank count and
 * transport, and the faults that each cell can reach. */
#ifndef CHAOS_SWEEP_SPACE_H
#define CHAOS_SWEEP_SPACE_H

#include "runner/model/sweep.h"
#include "runner/parse/schedule.h"

typedef enum { MODE_RANDOM, MODE_EXHAUSTIVE, MODE_MATRIX, MODE_COUNT } sweep_mode_t;

extern const char *const sweep_mode_names[MODE_COUNT];

typedef struct {
    schedule_t schedule; /* resolved, with no fault */
    char *title;
    /* From its runs with no fault. */
    coverage_t coverage;
    result_t *control;       /* until its rounds have been surveyed */
    point_set_t loop_points; /* those reached in a later round of a live job */
    bool loops, reenters;    /* it has such rounds; each is one of main(), not of chaos_loop() */
    bool is_refused;         /* the program does not take this number of ranks */
    bool fails_anyway;       /* a suite, some of whose jobs never pass */
    double seconds;
} cell_t;

typedef struct {
    sweep_mode_t mode;
    uint64_t seed, shard, shard_count;
    int pretend_hosts; /* or UNSET */
    cell_t *cells;
    size_t cell_count;
    spec_words_t *faults; /* keys that one has are kept in every trial */
    size_t fault_count;
    size_t named_count; /* the first so many were given with --fault */
} space_t;

bool space_build(const definition_t *definition, space_t *space, problem_t *problem);
void space_clear(space_t *space);

/* Has it cells with other numbers of ranks than this one? */
bool space_varies_ranks(const space_t *space, const cell_t *cell);
bool space_has(const space_t *space, size_t fault);
/* With no key, so that the sweep may choose them all. */
bool space_has_bare(const space_t *space, size_t fault);
/* Does the schedule's program run in rounds, in each cell that has it? */
bool space_loops(const space_t *space, const schedule_t *schedule);

/* The points of `words` that the cell's run with no fault reached. */
point_set_t cell_reaches(const cell_t *cell, const spec_words_t *words);

/* About how many hits one rank has on these points together. Counts that depend on timing do not
 * go into it, so that one seed gives one sequence of trials. */
uint64_t cell_hits(const cell_t *cell, const point_set_t *points);

/* The same of one rank, as a power of two. 0 also for a rank of which that is not known. */
uint64_t cell_hits_of_rank(const cell_t *cell, int32_t rank, const char *point);
/* Restricts the SPEC to one of its points, by message type where it has one. */
void spec_narrow_to(spec_words_t *words, point_t point);

/* Gives a trial shorter time limits than a run has, unless the user chose them.
 * `seconds` is what such a run has taken, or 0 if that is not known. */
void schedule_limit_as_trial(schedule_t *schedule, double seconds);

#endif
