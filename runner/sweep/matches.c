#include "runner/sweep/matches.h"

#include "runner/sweep/disturbances.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_REQUIRED_SENDERS = 4, MOST_PINNING_SPECS = 16, MOST_PINS_IN_SPEC = 24 };

static spec_words_t forcing(const cell_t *cell, const match_t *match, int32_t sender)
{
    spec_words_t words = disturbance_until_quiet(cell, "steer_wildcard", match->site);

    spec_set(&words, KEY_RANK, "%d", match->rank);
    spec_set(&words, KEY_NTH, "%" PRId64, match->hit);
    spec_set(&words, KEY_FROM, "%d", sender);
    return words;
}

static const call_site_t *site_of(const cell_t *cell, const match_t *match)
{
    EACH (site, cell->coverage.sites) {
        if (strcmp(site->name.id, match->site) == 0) {
            return site;
        }
    }
    return NULL;
}

static bool has_matched_before(const coverage_t *run, const match_t *match, int32_t sender)
{
    bool has = false;

    for (const match_t *earlier = run->matches.items; earlier < match; earlier++) {
        has = has || (earlier->rank == match->rank && earlier->matched == sender &&
                      strcmp(earlier->site, match->site) == 0);
    }
    return has;
}

static void add_other(tasks_t *tasks, task_t task, bool is_ahead)
{
    size_t required = 0;

    bool is_required = true;

    EACH (known, *tasks) {
        if (known->pack != PACK_MATCHES || known->site != task.site || known->rank != task.rank) {
            continue;
        }
        if (memcmp(&known->words, &task.words, sizeof(task.words)) == 0) {
            return;
        }
        required += task_is_required(known);
        is_required &= !task_is_required(known) || known->is_ahead != is_ahead ||
                       (!is_ahead && known->words.values[KEY_FROM] != task.words.values[KEY_FROM]);
    }
    task.is_ahead = is_ahead;
    task.stage =
        is_required && required < MOST_REQUIRED_SENDERS ? STAGE_FIRST_PASS : STAGE_OTHER_WAYS;
    *PUSH(*tasks) = task;
}

void matches_plan_others(const cell_t *cell, size_t index, const coverage_t *run, tasks_t *tasks)
{
    for (int is_ahead = 1; is_ahead >= 0; is_ahead--) {
        EACH (match, run->matches) {
            task_t task = {.cell = index,
                           .site = match->others.count ? site_of(cell, match) : NULL,
                           .pack = PACK_MATCHES,
                           .rank = match->rank,
                           .position = (size_t)(match - run->matches.items)};

            while (task.site && task.pin_count < MIN(MOST_PINS, task.position) &&
                   match[-1 - (ptrdiff_t)task.pin_count].rank == match->rank) {
                const match_t *earlier = &match[-1 - (ptrdiff_t)task.pin_count];

                task.pins[task.pin_count++] = forcing(cell, earlier, earlier->matched);
            }
            EACH (sender, match->others) {
                if (task.site && has_matched_before(run, match, *sender) == is_ahead) {
                    task.words = forcing(cell, match, *sender);
                    add_other(tasks, task, is_ahead);
                }
            }
        }
    }
}

static bool is_like(const match_t *a, const match_t *b)
{
    return a->rank == b->rank && strcmp(a->site, b->site) == 0;
}

/* Of the matches at one site of one rank, from `first` on. */
static void add_pins(schedule_t *pins, const spec_words_t *model, const coverage_t *run,
                     const match_t *first)
{
    const match_t *end = run->matches.items + run->matches.count;
    number_list_t hits = {0}, senders = {0};
    spec_words_t words = {.fault = model->fault};

    spec_set(&words, KEY_SITE, "%s", first->site);
    spec_set(&words, KEY_RANK, "%d", first->rank);
    for (const match_t *match = first; match <= end; match++) {
        if (match < end && is_like(match, first) && !number_list_has(&hits, (uint64_t)match->hit)) {
            hits.items[hits.count++] = (uint64_t)match->hit;
            senders.items[senders.count++] = (uint64_t)match->matched;
        }
        if (hits.count == MOST_PINS_IN_SPEC || (match == end && hits.count)) {
            spec_set_list(&words, KEY_FROM, &senders);
            spec_set_list(&words, KEY_NTH, &hits);
            if (hits.items[hits.count - 1] == hits.count) {
                spec_unset(&words, KEY_NTH); /* they are the first ones */
            }
            spec_complete(&words, false);
            schedule_add_if_room(pins, &words);
            hits.count = senders.count = 0;
        }
    }
}

bool matches_pin(schedule_t *schedule, const coverage_t *run)
{
    spec_words_t model = {.fault = fault_find("steer_wildcard")};
    size_t others;

    for (size_t i = schedule->spec_count; i-- > 0;) {
        if (schedule->specs[i].fault == model.fault) {
            schedule_remove(schedule, i);
        }
    }
    others = schedule->spec_count;
    EACH (match, run->matches) {
        const match_t *first = run->matches.items;

        while (!is_like(first, match)) {
            first++;
        }
        if (first == match && schedule->spec_count - others <= MOST_PINNING_SPECS) {
            add_pins(schedule, &model, run, first);
        }
    }
    return schedule->spec_count > others && schedule->spec_count - others <= MOST_PINNING_SPECS;
}
