#include "runner/sweep/search.h"

#include "runner/sweep/mixes.h"
#include "runner/sweep/random.h"
#include "runner/sweep/targets.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How far search_left_out() looks ahead. */
enum { MOST_TRIALS_AHEAD = 100000 };

/* Only launches can search for races, so a threaded job gets runs of them, whatever they cost. */
enum { LAUNCHES_IN_A_RUN = 32, TRIALS_PER_RUN = 128 };

enum { STRATEGY_COUNT = 5 };

typedef struct {
    chooser_t *chooser;
    uint64_t next_index;
} sequence_t;

struct search {
    const space_t *space;
    sequence_t launches, rounds; /* the second has no chooser if no cell has rounds */
    agenda_t agenda;
    corpus_t corpus;
    uint64_t aimed; /* how many trials have aimed at sites */
    struct {
        uint64_t given, new_orders;
    } strategies[STRATEGY_COUNT];
    bool has_threads;
    uint64_t given_since_first_pass;
    size_t next_named;  /* the next cell and fault that at_named_freedom() looks at */
    GHashTable *done;   /* indices of the trials in the log */
    uint64_t *last_nth; /* by cell and fault: the last hit worth trying */
    bool *is_wanting;   /* by cell and fault: reachable, and in no trial yet */
};

static size_t pair_count(const space_t *space)
{
    return space->cell_count * space->fault_count;
}

search_t *search_create(const space_t *space)
{
    search_t *search = g_malloc0_n(1, sizeof(*search));

    *search = (search_t){.space = space,
                         .launches = {chooser_create(space, false), 0},
                         .rounds = {NULL, FIRST_ROUND},
                         .agenda = agenda_create(space),
                         .done = g_hash_table_new(NULL, NULL),
                         .is_wanting = g_new0(bool, pair_count(space)),
                         .last_nth = g_malloc0_n(pair_count(space), sizeof(uint64_t))};
    for (size_t pair = 0; pair < pair_count(space); pair++) {
        point_set_t reached = cell_reaches(&space->cells[pair / space->fault_count],
                                           &space->faults[pair % space->fault_count]);
        search->last_nth[pair] = point_set_is_empty(&reached) ? 0
                                 : space->mode == MODE_MATRIX ? 1
                                                              : UINT64_MAX;
        search->is_wanting[pair] =
            search->last_nth[pair] > 0 && targets_may_have(space, pair % space->fault_count);
    }
    for (const cell_t *cell = space->cells; cell < space->cells + space->cell_count; cell++) {
        corpus_learn(&search->corpus, NULL, cell->coverage.order);
    }
    return search;
}

const agenda_t *search_agenda(const search_t *search)
{
    return &search->agenda;
}

static bool has_threads(const cell_t *cell)
{
    return count_of(&cell->coverage.points, point_info(POINT_THREAD_CODE)->name);
}

void search_allow_rounds(search_t *search)
{
    const space_t *space = search->space;

    for (const cell_t *cell = space->cells; cell < space->cells + space->cell_count; cell++) {
        if (cell->loops && !search->rounds.chooser) {
            search->rounds.chooser = chooser_create(space, true);
        }
        search->has_threads |= cell->reenters && has_threads(cell);
    }
}

void search_destroy(search_t *search)
{
    if (search) {
        chooser_destroy(search->launches.chooser);
        g_clear_pointer(&search->rounds.chooser, chooser_destroy);
        agenda_clear(&search->agenda);
        corpus_clear(&search->corpus);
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
    size_t pairs = pair_count(space);

    g_assert(pairs > 0);

    size_t pair = trial->index % pairs;
    uint64_t nth = trial->index / pairs + 1;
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

/* A freedom or an audit that the user named, and that no task stands for, must be tried too. A
 * shard cannot tell who else tries it. */
static bool is_named_freedom(const search_t *search, size_t pair)
{
    const space_t *space = search->space;
    size_t fault = pair % space->fault_count;

    return space->shard_count == 1 && search->is_wanting[pair] &&
           !space->cells[pair / space->fault_count].schedule.inside &&
           (fault < space->named_count || space->mode != MODE_RANDOM) &&
           fault_family_title(space->faults[fault].fault) ==
               fault_family_title(fault_find("audit_mpi"));
}

static uint64_t count_named_freedoms(const search_t *search)
{
    uint64_t count = 0;

    for (size_t pair = 0; pair < pair_count(search->space); pair++) {
        count += is_named_freedom(search, pair);
    }
    return count;
}

/* A random search could take hundreds of launches to draw each of them. */
static bool at_named_freedom(search_t *search, trial_t *trial)
{
    const space_t *space = search->space;

    while (space->mode == MODE_RANDOM && search->next_named < pair_count(space)) {
        size_t pair = search->next_named++;
        spec_words_t words = space->faults[pair % space->fault_count];

        if (is_named_freedom(search, pair)) {
            spec_complete(&words, true);
            trial->cell = pair / space->fault_count;
            trial->schedule = schedule_copy(&space->cells[trial->cell].schedule);
            trial->is_of_first_pass = true;
            schedule_add_if_room(&trial->schedule, &words);
            return true;
        }
    }
    return false;
}

uint64_t search_first_pass(const search_t *search)
{
    uint64_t packs = agenda_first_pass(&search->agenda);

    return packs ? packs : count_named_freedoms(search);
}

bool search_is_in_first_pass(const search_t *search)
{
    return agenda_is_in_first_pass(&search->agenda) || count_named_freedoms(search) > 0;
}

static dice_t dice_for_aimed(const search_t *search)
{
    return (dice_t){hash_mix(hash_mix(search->space->seed, search->space->shard), search->aimed)};
}

static bool at_other_ways(search_t *search, trial_t *trial)
{
    return agenda_pack(&search->agenda, STAGE_OTHER_WAYS, trial);
}

static bool at_every_hit(search_t *search, trial_t *trial)
{
    return agenda_pack(&search->agenda, STAGE_EVERY_HIT, trial);
}

static bool at_pairs(search_t *search, trial_t *trial)
{
    dice_t dice = dice_for_aimed(search);

    return mix_pairs(&search->agenda, &dice, trial);
}

static bool at_new_orders(search_t *search, trial_t *trial)
{
    dice_t dice = dice_for_aimed(search);

    return mix_new_order(&search->agenda, &search->corpus, &dice, trial);
}

static bool at_points(search_t *search, trial_t *trial)
{
    return next_of(search, &search->launches, trial);
}

/* The launches after the first pass. Each strategy gets its share of them, and up to twice that
 * while its trials show new orders of calls. A built-in job is there to test UCX, and threads race
 * between calls, so those have other shares. */
static const struct {
    bool (*propose)(search_t *search, trial_t *trial);
    unsigned share, threaded_share, built_in_share;
} strategies[STRATEGY_COUNT] = {
    {at_other_ways, 400, 40, 0}, /* the first two run out */
    {at_every_hit, 60, 10, 0},   {at_pairs, 25, 8, 0}, {at_new_orders, 15, 4, 0},
    {at_points, 60, 88, 100}, /* strategy.c has the ways in which those are drawn */
};

/* The lower, the sooner it is due. */
static double turn_of(const search_t *search, size_t strategy)
{
    const cell_t *cell = search->space->cells;
    double given = (double)search->strategies[strategy].given + 1;
    double share = cell->schedule.job  ? strategies[strategy].built_in_share
                   : has_threads(cell) ? strategies[strategy].threaded_share
                                       : strategies[strategy].share;

    return share ? given / (share * (1 + (double)search->strategies[strategy].new_orders / given))
                 : INFINITY;
}

static bool next_launch(search_t *search, trial_t *trial)
{
    bool has_declined[STRATEGY_COUNT] = {0};

    for (;;) {
        size_t due = STRATEGY_COUNT;

        for (size_t i = 0; i < STRATEGY_COUNT; i++) {
            due = !has_declined[i] && turn_of(search, i) <
                                          (due < STRATEGY_COUNT ? turn_of(search, due) : INFINITY)
                      ? i
                      : due;
        }
        if (due == STRATEGY_COUNT) {
            return false;
        }
        *trial = (trial_t){.index = FIRST_AIMED};
        if (strategies[due].propose(search, trial)) {
            trial->strategy = due;
            search->strategies[due].given++;
            return true;
        }
        has_declined[due] = true;
    }
}

static bool propose(search_t *search, bool prefers_round, trial_t *trial)
{
    *trial = (trial_t){.index = FIRST_AIMED, .strategy = STRATEGY_COUNT};
    if (agenda_is_in_first_pass(&search->agenda)) {
        trial->is_of_first_pass = true;
        return agenda_pack(&search->agenda, STAGE_FIRST_PASS, trial);
    }
    if (at_named_freedom(search, trial)) {
        return true;
    }
    if (count_named_freedoms(search) > 0 ||
        (search->has_threads &&
         search->given_since_first_pass++ % TRIALS_PER_RUN < LAUNCHES_IN_A_RUN) ||
        !search->rounds.chooser || !prefers_round || !next_of(search, &search->rounds, trial)) {
        return next_launch(search, trial);
    }
    trial->strategy = STRATEGY_COUNT;
    return true;
}

bool search_next(search_t *search, bool prefers_round, trial_t *trial)
{
    const space_t *space = search->space;

    for (uint64_t tries = 0; tries < MOST_TRIALS_AHEAD && propose(search, prefers_round, trial);
         tries++) {
        if (trial_is_aimed(trial->index)) {
            trial->index = FIRST_AIMED + search->aimed++ * space->shard_count + space->shard - 1;
            trial->needs_launch = true;
        }
        if (!trial->is_of_first_pass && trial->needs_launch && trial->index % 2 == 0) {
            agenda_add_hosts(&search->agenda, trial);
        }
        agenda_spare(&search->agenda, &trial->schedule);
        if (trial->schedule.spec_count > 0) {
            return true;
        }
        schedule_clear(&trial->schedule);
    }
    return false;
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

void search_learn(search_t *search, const trial_entry_t *entry, const trial_t *trial,
                  const result_t *result)
{
    const space_t *space = search->space;
    uint64_t index = (uint64_t)entry->index;

    g_hash_table_add(search->done, GSIZE_TO_POINTER(index));
    agenda_learn(&search->agenda, entry, result);
    if (trial_is_aimed(index)) {
        search->aimed = MAX(search->aimed, (index - FIRST_AIMED) / space->shard_count + 1);
    }
    if (result && verdict_is_good(result->verdict) && !result->looped &&
        corpus_learn(&search->corpus, trial, result->coverage.order) &&
        trial->strategy < STRATEGY_COUNT) {
        search->strategies[trial->strategy].new_orders++;
    }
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
