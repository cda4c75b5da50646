#include "runner/sweep/search.h"

#include "runner/sweep/random.h"

#include <inttypes.h>
#include <stdlib.h>

struct search {
    space_t *space;
    chooser_t *chooser;
    uint64_t next_index;
    json_t *done;       /* indices of the trials in the log */
    uint64_t *last_nth; /* by cell and fault: the last hit worth trying */
};

static size_t pair_count(const space_t *space)
{
    return space->cell_count * space->fault_count;
}

search_t *search_create(space_t *space, bool may_loop)
{
    search_t *search = zeroed(1, sizeof(*search));

    *search = (search_t){.space = space,
                         .chooser = chooser_create(space, may_loop),
                         .done = json_object(),
                         .last_nth = zeroed(pair_count(space), sizeof(uint64_t))};
    for (size_t pair = 0; pair < pair_count(space); pair++) {
        point_set_t reached = cell_reaches(&space->cells[pair / space->fault_count],
                                           &space->faults[pair % space->fault_count]);
        search->last_nth[pair] = point_set_is_empty(&reached) ? 0
                                 : space->mode == MODE_MATRIX ? 1
                                                              : UINT64_MAX;
    }
    return search;
}

void search_destroy(search_t *search)
{
    if (search) {
        chooser_destroy(search->chooser);
        json_decref(search->done);
        free(search->last_nth);
        free(search);
    }
}

static short_text_t key_of(uint64_t index)
{
    short_text_t key;
    snprintf(key.text, sizeof(key.text), "%" PRIu64, index);
    return key;
}

static bool has_more(const search_t *search)
{
    uint64_t nth =
        search->next_index / (pair_count(search->space) ? pair_count(search->space) : 1) + 1;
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
    problem_t cannot_happen;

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
    return schedule_add(&trial->schedule, &words, &cannot_happen);
}

bool search_next(search_t *search, trial_t *trial)
{
    const space_t *space = search->space;

    while (has_more(search)) {
        *trial = (trial_t){.index = search->next_index++};
        if (trial->index % space->shard_count == space->shard - 1 &&
            !get(search->done, key_of(trial->index).text) &&
            (space->mode == MODE_RANDOM ? chooser_choose(search->chooser, trial)
                                        : make_systematic(search, trial))) {
            return true;
        }
    }
    return false;
}

void search_learn(search_t *search, const json_t *entry, const trial_t *trial, const json_t *result)
{
    uint64_t index = (uint64_t)get_int(entry, "index");

    if (!trial) {
        put_bool(search->done, key_of(index).text, true);
    }
    if (search->space->mode == MODE_RANDOM && trial) {
        chooser_learn(search->chooser, trial, result);
    } else if (search->space->mode == MODE_EXHAUSTIVE && pair_count(search->space) > 0 &&
               get_int(entry, "fired") == 0) {
        uint64_t *last = &search->last_nth[index % pair_count(search->space)];
        uint64_t before = index / pair_count(search->space);
        *last = before < *last ? before : *last;
    }
}
