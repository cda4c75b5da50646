#include "runner/sweep/search.h"

#include "runner/sweep/random.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How far search_left_out() looks ahead. */
enum { MOST_TRIALS_AHEAD = 100000 };

/* Only launches can search for races, so a threaded job gets runs of them, whatever they cost. */
enum { LAUNCHES_IN_A_RUN = 32, TRIALS_PER_RUN = 128 };

/* The indices of rounds start here, and those of launches at 0. */
#define FIRST_ROUND (UINT64_C(1) << 40)

typedef struct {
    chooser_t *chooser;
    uint64_t next_index;
} sequence_t;

struct search {
    const space_t *space;
    sequence_t launches, rounds; /* the second has no chooser if no cell has rounds */
    GArray *openings;            /* their indices */
    bool has_threads;
    uint64_t given_since_first_pass;
    GHashTable *done;   /* indices of the trials in the log */
    uint64_t *last_nth; /* by cell and fault: the last hit worth trying */
    bool *is_wanting;   /* by cell and fault: reachable, and in no trial yet */
};

static size_t pair_count(const space_t *space)
{
    return space->cell_count * space->fault_count;
}

search_t *search_create(const space_t *space, bool may_loop)
{
    search_t *search = g_malloc0_n(1, sizeof(*search));

    *search = (search_t){.space = space,
                         .launches = {chooser_create(space, false), 0},
                         .rounds = {NULL, FIRST_ROUND},
                         .openings = g_array_new(false, false, sizeof(uint64_t)),
                         .done = g_hash_table_new(NULL, NULL),
                         .is_wanting = g_new0(bool, pair_count(space)),
                         .last_nth = g_malloc0_n(pair_count(space), sizeof(uint64_t))};
    for (size_t pair = 0; pair < pair_count(space); pair++) {
        point_set_t reached = cell_reaches(&space->cells[pair / space->fault_count],
                                           &space->faults[pair % space->fault_count]);
        search->last_nth[pair] = point_set_is_empty(&reached) ? 0
                                 : space->mode == MODE_MATRIX ? 1
                                                              : UINT64_MAX;
        search->is_wanting[pair] = search->last_nth[pair] > 0;
    }
    for (const cell_t *cell = space->cells; cell < space->cells + space->cell_count; cell++) {
        if (may_loop && cell->loops && !search->rounds.chooser) {
            search->rounds.chooser = chooser_create(space, true);
        }
        search->has_threads |=
            cell->reenters && count_of(&cell->coverage.points, point_info(POINT_THREAD_CODE)->name);
    }
    if (space->mode == MODE_RANDOM) {
        chooser_list_openings(search->launches.chooser, search->openings);
    }
    return search;
}

void search_destroy(search_t *search)
{
    if (search) {
        chooser_destroy(search->launches.chooser);
        g_clear_pointer(&search->rounds.chooser, chooser_destroy);
        g_array_unref(search->openings);
        g_hash_table_unref(search->done);
        free(search->is_wanting);
        free(search->last_nth);
        free(search);
    }
}

static bool has_more(const search_t *search)
{
    uint64_t nth =
        search->launches.next_index / (pair_count(search->space) ? pair_count(search->space) : 1) +
        1;
    for (size_t pair = 0; pair < pair_count(search->space); pair++) {
        if (search->last_nth[pair] >= nth) {
            return true;
        }
    }
    return false;
}

/* Indices run through every cell and fault for the 1st hit, then the 2nd. */
static bool make_systematic(const search_t *search, trial_t *trial)
{
    const space_t *space = search->space;
    size_t pair = trial->index % pair_count(space);
    uint64_t nth = trial->index / pair_count(space) + 1;
    spec_words_t words = space->faults[pair % space->fault_count];

    if (nth > search->last_nth[pair]) {
        return false;
    }
    if (space->mode == MODE_EXHAUSTIVE) {
        spec_set(&words, KEY_NTH, "%" PRIu64, nth);
    }
    spec_complete(&words, space->mode == MODE_MATRIX);
    trial->cell = pair / space->fault_count;
    trial->schedule = schedule_copy(&space->cells[trial->cell].schedule);
    trial->needs_launch = true;
    return schedule_add_if_room(&trial->schedule, &words);
}

static bool next_of(search_t *search, sequence_t *sequence, trial_t *trial)
{
    const space_t *space = search->space;

    /* A random search has no end of its own, even where no cell has anything to aim at. */
    uint64_t most = (g_hash_table_size(search->done) + pair_count(space) + MOST_TRIALS_AHEAD) *
                    space->shard_count;

    for (uint64_t skipped = 0; has_more(search) && skipped < most; skipped++) {
        *trial = (trial_t){.index = sequence->next_index++};
        /* One that is done is chosen all the same, so that those after it do not change. */
        if (trial->index % space->shard_count != space->shard - 1 ||
            !(space->mode == MODE_RANDOM ? chooser_choose(sequence->chooser, trial)
                                         : make_systematic(search, trial))) {
            continue;
        }
        if (!g_hash_table_contains(search->done, GSIZE_TO_POINTER(trial->index))) {
            return true;
        }
        schedule_clear(&trial->schedule);
    }
    return false;
}

static bool is_freedom_or_audit(size_t fault)
{
    return fault_family_title(fault) == fault_family_title(fault_find("audit_mpi"));
}

uint64_t search_first_pass(const search_t *search)
{
    const space_t *space = search->space;
    uint64_t openings = 0, others = 0;

    for (unsigned i = 0; i < search->openings->len; i++) {
        openings += !g_hash_table_contains(
            search->done, GSIZE_TO_POINTER(g_array_index(search->openings, uint64_t, i)));
    }
    /* One to which the user gave keys is in no opening. A shard cannot tell who else tries it. */
    for (size_t pair = 0; pair < pair_count(space) && space->shard_count == 1; pair++) {
        others += search->is_wanting[pair] &&
                  !space->cells[pair / space->fault_count].schedule.inside &&
                  is_freedom_or_audit(space->faults[pair % space->fault_count].fault);
    }
    return openings ? openings : others;
}

bool search_next(search_t *search, bool prefers_round, trial_t *trial)
{
    bool needs_launch = !search->rounds.chooser || search_first_pass(search) > 0 ||
                        (search->has_threads &&
                         search->given_since_first_pass++ % TRIALS_PER_RUN < LAUNCHES_IN_A_RUN);

    return (prefers_round && !needs_launch && next_of(search, &search->rounds, trial)) ||
           next_of(search, &search->launches, trial);
}

/* Returns whether it was wanting. */
static bool mark_tried(search_t *search, size_t cell, size_t fault)
{
    const space_t *space = search->space;
    bool was_wanting = false;

    for (size_t i = 0; i < space->fault_count; i++) {
        if (space->faults[i].fault == fault) {
            was_wanting = was_wanting || search->is_wanting[cell * space->fault_count + i];
            search->is_wanting[cell * space->fault_count + i] = false;
        }
    }
    return was_wanting;
}

void search_learn(search_t *search, const trial_entry_t *entry)
{
    const space_t *space = search->space;
    uint64_t index = (uint64_t)entry->index;

    g_hash_table_add(search->done, GSIZE_TO_POINTER(index));
    for (size_t cell = 0; cell < space->cell_count; cell++) {
        EACH (fault, entry->faults) {
            g_autofree char *name = g_strndup(fault->spec, strcspn(fault->spec, ":"));

            if (strcmp(space->cells[cell].title, entry->cell) == 0) {
                mark_tried(search, cell, fault_find(name));
            }
        }
    }
    if (space->mode == MODE_EXHAUSTIVE && pair_count(space) > 0 && entry->fired == 0) {
        uint64_t *last = &search->last_nth[index % pair_count(space)];

        *last = MIN(*last, index / pair_count(space));
    }
}

uint64_t search_left_out(search_t *search, strings_t *faults)
{
    const space_t *space = search->space;
    uint64_t needed = 0;
    trial_t trial;

    for (uint64_t ahead = 1; ahead <= MOST_TRIALS_AHEAD && search->is_wanting &&
                             memchr(search->is_wanting, true, pair_count(space)) &&
                             next_of(search, &search->launches, &trial);
         ahead++) {
        for (size_t i = 0; i < trial.schedule.spec_count; i++) {
            if (mark_tried(search, trial.cell, trial.schedule.specs[i].fault)) {
                strings_add_once(faults, fault_at(trial.schedule.specs[i].fault)->name);
                needed = ahead;
            }
        }
        schedule_clear(&trial.schedule);
    }
    return needed;
}
