#include "runner/sweep/strategy.h"

enum {
    MOST_SPECS = 5,
    AUDIT_PERCENT = 50,
    BROAD_TRIALS = 6, /* a cell's first */
    /* Of all legal faults, back-pressure takes a job furthest from its usual paths. */
    BACKPRESSURE_PERCENT = 70,
    /* An error that meets a queue of waiting requests takes paths of its own. */
    QUEUED_FAILURE_PERCENT = 25,
    SECOND_STRIKE_PERCENT = 30
};

static wanted_t wanting(const choice_t *choice, bool legal, bool broad)
{
    return (wanted_t){legal, broad, .in_loop = !choice->trial->needs_launch};
}

static target_t *pick_legal(choice_t *choice, bool broad)
{
    return targets_pick(choice->targets, &choice->dice, wanting(choice, true, broad));
}

static void add_spec(choice_t *choice, spec_words_t words)
{

    draw_spec(&choice->dice, &choice->draw, &words);
    schedule_add_if_room(&choice->trial->schedule, &words);
}

static void add_target(choice_t *choice, target_t *target)
{
    if (!target) {
        return;
    }
    /* A failure may leave the job damaged. */
    choice->trial->needs_launch =
        choice->trial->needs_launch || !target->is_legal || !target->is_in_loop;
    if (!target->is_legal && target->tries >= 2 &&
        choice->draw.cell->schedule.must_recover != true &&
        dice_chance(&choice->dice, QUEUED_FAILURE_PERCENT)) {
        add_spec(choice, (spec_words_t){.fault = fault_find("backpressure")});
    }
    choice->draw.attempt = target->tries++;
    choice->targets->fault_tries[target->fault]++;
    add_spec(choice, target_words(choice->targets, target));
}

static action_t action_of(const choice_t *choice, const target_t *target)
{
    return fault_at(choice->targets->space->faults[target->fault].fault)->action;
}

static void add_broad(choice_t *choice)
{
    const space_t *space = choice->targets->space;
    uint64_t count = 2 + dice_below(&choice->dice, MOST_SPECS - 1);

    count = MIN(count, space->fault_count);
    choice->draw.delay_budget /= 2;
    EACH (target, choice->targets->all) {
        if (count > 0 && space->faults[target->fault].fault == fault_find("backpressure") &&
            target_suits(target, wanting(choice, true, true)) &&
            dice_chance(&choice->dice, BACKPRESSURE_PERCENT)) {
            add_target(choice, target);
            count--;
        }
    }
    while (count-- > 0) {
        add_target(choice, pick_legal(choice, true));
    }
}

static void add_clogs(choice_t *choice)
{
    EACH (target, choice->targets->all) {
        spec_words_t words = target_words(choice->targets, target);

        if (target->is_broad && action_of(choice, target) == ACTION_CLOG &&
            !spec_has_trigger(&words) && target->is_legal &&
            choice->draw.cell->coverage.links.count) {
            draw_clogs(&choice->dice, &choice->draw, &words, &choice->trial->schedule);
            return;
        }
    }
}

static target_t *least_paused(choice_t *choice)
{
    target_t *best = NULL;
    uint64_t round = dice_below(&choice->dice, UINT64_MAX);

    EACH (target, choice->targets->all) {
        if (action_of(choice, target) == ACTION_PAUSE && target->point != POINT_NONE &&
            !point_is_polled(target->point) && target_suits(target, wanting(choice, true, false)) &&
            (!best || target->long_tries < best->long_tries ||
             (target->long_tries == best->long_tries &&
              hash_mix(round, target->point) < hash_mix(round, best->point)))) {
            best = target;
        }
    }
    return best;
}

/* As if a thread lost its core. Each point is taken in order, because a pause that is spread over
 * hits nearly always lands in a polling loop. */
static void add_long_pauses(choice_t *choice)
{
    target_t *target = least_paused(choice);
    uint64_t round = target ? target->long_tries : 0;

    choice->draw.wants_long = target != NULL;
    for (int count = 0; target && count < MOST_SPECS && target->long_tries == round; count++) {
        target->long_tries++;
        add_spec(choice, target_words(choice->targets, target));
        target = least_paused(choice);
    }
}

static void add_preemption(choice_t *choice)
{
    EACH (target, choice->targets->all) {
        if (action_of(choice, target) == ACTION_PREEMPT) {
            add_target(choice, target);
            return;
        }
    }
}

static void add_one(choice_t *choice)
{
    add_target(choice, pick_legal(choice, false));
}

static void add_two(choice_t *choice)
{
    add_one(choice);
    if (choice->targets->space->fault_count > 1) {
        add_one(choice);
    }
}

/* One that finds nothing to do adds no fault. */
static const struct {
    void (*add)(choice_t *choice);
    uint64_t share, threaded_share; /* of the trials of legal faults */
} strategies[] = {
    {add_broad, 26, 10}, {add_clogs, 13, 5}, {add_long_pauses, 12, 15},
    {add_two, 22, 8},    {add_one, 27, 10},  {add_preemption, 0, 52},
};

static void add_by_share(choice_t *choice)
{
    /* A launch costs as much as hundreds of rounds of a loop, and preemption needs one. */
    bool has_threads =
        count_of(&choice->draw.cell->coverage.points, point_info(POINT_THREAD_CODE)->name) &&
        choice->trial->needs_launch;
    uint64_t total = 0;
    size_t drawn = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(strategies); i++) {
        uint64_t share = has_threads ? strategies[i].threaded_share : strategies[i].share;

        drawn = dice_below(&choice->dice, total += share) < share ? i : drawn;
    }
    strategies[drawn].add(choice);
}

/* Not to every trial: an audit that fails ends the job, and hides what would come after. */
static void add_audit(choice_t *choice)
{
    const schedule_t *schedule = &choice->trial->schedule;
    bool recovers = schedule->must_recover == true;
    bool fits =
        choice->trial->needs_launch && (recovers || dice_chance(&choice->dice, AUDIT_PERCENT));

    for (size_t i = 0; i < schedule->spec_count; i++) {
        fits = fits && (recovers || spec_class(&schedule->specs[i]) == CLASS_LEGAL) &&
               fault_at(schedule->specs[i].fault)->action != ACTION_CHECK;
    }
    EACH (target, choice->targets->all) {
        if (fits && action_of(choice, target) == ACTION_CHECK) {
            add_spec(choice, target_words(choice->targets, target));
            return;
        }
    }
}

/* After a kill, another failure comes during the recovery. */
static void add_second_strike(choice_t *choice)
{
    const schedule_t *schedule = &choice->trial->schedule;
    target_t *target =
        schedule->must_recover == true && schedule_find(schedule, "kill_rank") &&
                dice_chance(&choice->dice, SECOND_STRIKE_PERCENT)
            ? targets_pick(choice->targets, &choice->dice, wanting(choice, false, true))
            : NULL;

    if (target && !target->is_legal) {
        spec_words_t words = target_words(choice->targets, target);

        spec_set(&words, KEY_LIFE, "2");
        if (!spec_has_trigger(&words)) {
            spec_set(&words, KEY_NTH, "%u", 1 + (unsigned)dice_below(&choice->dice, 4));
        }
        add_spec(choice, words);
    }
}

void strategy_compose(choice_t *choice)
{
    target_t *untried = targets_untried(choice->targets);
    target_t *focus = targets_pick(choice->targets, &choice->dice, wanting(choice, false, false));

    if (choice->draw.cell->schedule.inside) {
        add_preemption(choice);
    } else if (untried && choice->position >= BROAD_TRIALS && choice->position % 2 == 0) {
        add_target(choice, untried);
    } else if (focus && !focus->is_legal) {
        add_target(choice, focus);
    } else if (choice->position < BROAD_TRIALS) {
        add_broad(choice);
    } else {
        add_by_share(choice);
    }
    if (choice->trial->schedule.spec_count == 0) {
        add_target(choice,
                   focus ? focus : targets_pick(choice->targets, &choice->dice, (wanted_t){0}));
    }
    add_second_strike(choice);
    add_audit(choice);
}
