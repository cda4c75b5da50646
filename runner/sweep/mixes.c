#include "runner/sweep/mixes.h"

#include <inttypes.h>

enum {
    CORPUS_SIZE = 32,
    MOST_PAIRS = 16,
    NEIGHBOURHOOD = 4, /* in sites, by the order of their first calls */
    DRAWS = 16,
    FREEDOM_PERCENT = 25
};

bool corpus_learn(corpus_t *corpus, const trial_t *trial, int64_t order)
{
    corpus->orders = corpus->orders ? corpus->orders : g_hash_table_new(NULL, NULL);
    if (!g_hash_table_add(corpus->orders, GSIZE_TO_POINTER(order))) {
        return false;
    }
    if (trial && trial_is_aimed(trial->index)) {
        trial_t *kept = corpus->trials.count < CORPUS_SIZE
                            ? PUSH(corpus->trials)
                            : &corpus->trials.items[corpus->added % CORPUS_SIZE];

        schedule_clear(&kept->schedule);
        *kept = (trial_t){.cell = trial->cell, .schedule = schedule_copy(&trial->schedule)};
        corpus->added++;
    }
    return true;
}

void corpus_clear(corpus_t *corpus)
{
    EACH (trial, corpus->trials) {
        schedule_clear(&trial->schedule);
    }
    g_free(corpus->trials.items);
    g_clear_pointer(&corpus->orders, g_hash_table_unref);
}

static bool is_delay(const task_t *task)
{
    return task->pack == PACK_DELAYS;
}

/* With `near`, one of its cell whose site is close to its site. NULL if there is none. */
static const task_t *draw_task(const agenda_t *agenda, dice_t *dice, const task_t *near,
                               bool wants_delay)
{
    const task_t *drawn = NULL;
    uint64_t count = 0;

    EACH (task, agenda->tasks) {
        bool suits =
            task->site && task_is_required(task) && task->state == TASK_FIRED &&
            task->pack != PACK_MATCHES && (is_delay(task) || !wants_delay) &&
            (!near || (task->cell == near->cell && ABS(task->site - near->site) <= NEIGHBOURHOOD));

        drawn = suits && dice_below(dice, ++count) == 0 ? task : drawn;
    }
    return drawn;
}

/* On any rank that comes to the site, `share` thousandths of the way through its hits. */
static void add_anywhere(const task_t *task, dice_t *dice, uint64_t share, schedule_t *schedule)
{
    const call_site_t *site = task->site;
    spec_words_t words = task->words;

    if (spec_has(&words, KEY_NTH)) {
        spec_set(&words, KEY_RANK, "%d", site->ranks.items[dice_below(dice, site->ranks.count)]);
        spec_set(&words, KEY_NTH, "%" PRIu64, 1 + (uint64_t)site->hits * share / 1000);
    }
    schedule_add_if_room(schedule, &words);
}

static void add_pairs(const agenda_t *agenda, dice_t *dice, trial_t *trial)
{
    uint64_t wanted = dice_spread(dice, 1, MOST_PAIRS);

    for (int draws = 0; wanted > 0 && draws < DRAWS * MOST_PAIRS; draws++) {
        const task_t *first = draw_task(agenda, dice, NULL, true);
        const task_t *second =
            first && first->cell == trial->cell
                ? draw_task(agenda, dice, first, !dice_chance(dice, FREEDOM_PERCENT))
                : NULL;
        uint64_t share = dice_below(dice, 1000);

        if (second) {
            add_anywhere(first, dice, share, &trial->schedule);
            add_anywhere(second, dice, share, &trial->schedule);
            wanted--;
        }
    }
}

bool mix_pairs(const agenda_t *agenda, dice_t *dice, trial_t *trial)
{
    const task_t *any = draw_task(agenda, dice, NULL, true);

    if (any) {
        trial->cell = any->cell;
        trial->schedule = schedule_copy(&agenda->space->cells[any->cell].schedule);
        add_pairs(agenda, dice, trial);
    }
    return any != NULL;
}

bool mix_new_order(const agenda_t *agenda, const corpus_t *corpus, dice_t *dice, trial_t *trial)
{
    if (corpus->trials.count == 0 || !draw_task(agenda, dice, NULL, true)) {
        return false;
    }

    const trial_t *earlier = &corpus->trials.items[dice_below(dice, corpus->trials.count)];

    trial->cell = earlier->cell;
    trial->schedule = schedule_copy(&agenda->space->cells[earlier->cell].schedule);
    for (size_t i = 0; i < earlier->schedule.spec_count; i++) {
        if (dice_chance(dice, 50)) {
            schedule_add_if_room(&trial->schedule, &earlier->schedule.specs[i]);
        }
    }
    add_pairs(agenda, dice, trial);
    return true;
}
