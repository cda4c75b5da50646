#include "runner/sweep/draw.h"

#include "protocol/board.h"
#include "protocol/record.h"

#include <inttypes.h>

#define PREEMPTED_TIME (800 * MILLISECOND)
#define SHORTEST_DELAY (4 * MICROSECOND)
#define LONGEST_DELAY  (40 * MILLISECOND)

enum { SHORTEST_OUTAGE_MS = 200, LONGEST_OUTAGE_MS = 3200 };
enum { MOST_CLOGS = 4, MOST_AGEINGS = 16, QUIET_PERCENT = 15, MOST_QUIET_HOLDS = 3 };

uint64_t dice_spread(dice_t *dice, uint64_t low, uint64_t high)
{
    unsigned octaves = 1;
    while (octaves < 60 && low << octaves <= high) {
        octaves++;
    }
    uint64_t floor = low << dice_below(dice, octaves);
    uint64_t value = floor + dice_below(dice, floor);
    return value < high ? value : high > low ? high : low;
}

static void set_number(spec_words_t *words, spec_key_t key, uint64_t value)
{
    if (!spec_has(words, key) && spec_key_fits(words->fault, key)) {
        spec_set(words, key, "%" PRIu64, value);
    }
}

/* Half are a millisecond or more: ranks are seldom closer in step than that. */
static uint64_t draw_delay(dice_t *dice, const draw_t *draw, spec_words_t *words)
{
    uint64_t longest = draw->delay_budget < LONGEST_DELAY ? draw->delay_budget : LONGEST_DELAY;
    uint64_t shortest =
        dice_chance(dice, 50) && longest > MILLISECOND ? MILLISECOND : SHORTEST_DELAY;
    uint64_t delay = dice_spread(dice, draw->wants_long ? longest / 2 + 1 : shortest, longest);
    uint64_t unit = delay >= MILLISECOND ? MILLISECOND : MICROSECOND;

    delay = delay / unit * unit;
    if (!spec_has(words, KEY_FOR)) {
        spec_set(words, KEY_FOR, "%s", text_duration(delay).text);
    }
    return delay;
}

static void draw_where(dice_t *dice, const cell_t *cell, spec_words_t *words, bool is_one_rank)
{
    uint64_t threads = (uint64_t)cell->coverage.threads;
    bool pauses = fault_at(words->fault)->action == ACTION_PAUSE;

    if (is_one_rank && schedule_ranks(&cell->schedule) > 0) {
        set_number(words, KEY_RANK, dice_below(dice, (uint64_t)schedule_ranks(&cell->schedule)));
    }
    if (pauses && threads > 1 && dice_chance(dice, 40)) {
        set_number(words, KEY_THREAD, dice_below(dice, threads));
    }
}

static void draw_timing(dice_t *dice, const draw_t *draw, spec_words_t *words, uint64_t hits)
{
    uint64_t most = fault_at(words->fault)->action == ACTION_AGE ? MOST_AGEINGS : 1000;
    bool has_trigger = spec_has_trigger(words);

    if (!has_trigger && spec_takes(words->fault, KEY_UNTIL) && !spec_has(words, KEY_FOR) &&
        !spec_has(words, KEY_UNTIL) && draw->may_hold_long && dice_chance(dice, QUIET_PERCENT)) {
        spec_set(words, KEY_UNTIL, "quiet");
        draw_where(dice, draw->cell, words, true);
        set_number(words, KEY_AFTER, dice_below(dice, hits));
        set_number(words, KEY_TIMES, 1 + dice_below(dice, MOST_QUIET_HOLDS));
        return;
    }
    if (spec_takes(words->fault, KEY_FOR) && !spec_has(words, KEY_UNTIL)) {
        most = draw->delay_budget / draw_delay(dice, draw, words);
        most = most < 1 ? 1 : most > 1000 ? 1000 : most;
    }
    draw_where(dice, draw->cell, words,
               dice_chance(dice, 55) || fault_at(words->fault)->action == ACTION_SKEW);
    if (has_trigger || !spec_key_fits(words->fault, KEY_PROB)) {
        return;
    }
    /* Spread over the whole run, as many firings as the budget allows. */
    uint64_t wanted = dice_chance(dice, 60) ? most : dice_spread(dice, 1, most);
    if (wanted < hits) {
        uint64_t per_million = wanted * 1000000 / hits + 1;
        spec_set(words, KEY_PROB, per_million < 1000 ? "%.6f" : "%.3f", (double)per_million / 1e6);
    } else if (dice_chance(dice, 50)) {
        spec_set(words, KEY_PROB, "0.5");
    }
    if (spec_takes(words->fault, KEY_FOR) || most == MOST_AGEINGS) {
        set_number(words, KEY_TIMES, most);
    }
}

static uint64_t hits_of_rank(const cell_t *cell, int32_t rank, const point_set_t *points)
{
    uint64_t hits = 0;

    for (point_t point = 0; point < point_count(); point++) {
        hits += point_set_has(points, point)
                    ? cell_hits_of_rank(cell, rank, point_info(point)->name)
                    : 0;
    }
    return hits;
}

/* Chooses among the ranks that come to the points, and returns how often that one does at most. */
static uint64_t draw_victim(dice_t *dice, const cell_t *cell, spec_words_t *words, uint64_t hits)
{
    point_set_t points = cell_reaches(cell, words);
    int32_t victim = NO_PEER;
    uint64_t count = 0;

    for (int32_t rank = 0; (size_t)rank < cell->coverage.ranks.count; rank++) {
        bool is_allowed =
            !spec_has(words, KEY_RANK) || rank_set_has(&words->values[KEY_RANK]->ranks, rank);

        victim = is_allowed && hits_of_rank(cell, rank, &points) && dice_below(dice, ++count) == 0
                     ? rank
                     : victim;
    }
    if (victim != NO_PEER) {
        set_number(words, KEY_RANK, (uint64_t)victim);
    }
    return victim == NO_PEER ? hits : MIN(hits, hits_of_rank(cell, victim, &points));
}

/* Silences are drawn on both sides of the timeouts. A lane may stay down. */
static void draw_outage(dice_t *dice, const cell_t *cell, spec_words_t *words)
{
    static const char *const directions[] = {"both", "both", "in", "out"};
    action_t action = fault_at(words->fault)->action;
    bool is_lane = spec_takes(words->fault, KEY_DEVICE);

    if (!spec_has(words, KEY_FOR) &&
        (action == ACTION_SILENCE
             ? !is_lane || dice_chance(dice, 50)
             : action == ACTION_FREEZE && cell->schedule.must_recover == true)) {
        spec_set(words, KEY_FOR, "%" PRIu64 "ms",
                 dice_spread(dice, SHORTEST_OUTAGE_MS, LONGEST_OUTAGE_MS));
    }
    if (is_lane && !spec_has(words, KEY_DEVICE)) {
        spec_set(words, KEY_DEVICE, "%s",
                 dice_chance(dice, 50) ? FIRST_OWN_DEVICE : SECOND_OWN_DEVICE);
    }
    if (spec_takes(words->fault, KEY_DIRECTION) && !spec_has(words, KEY_DIRECTION)) {
        spec_set(words, KEY_DIRECTION, "%s",
                 directions[dice_below(dice, G_N_ELEMENTS(directions))]);
    }
}

/* Attempts alternate: one fails every later call on all ranks, the next one call on one rank. */
static void draw_failure(dice_t *dice, const draw_t *draw, spec_words_t *words, uint64_t hits)
{
    bool lasts = fault_at(words->fault)->action == ACTION_FAIL && draw->attempt % 2 == 0 &&
                 draw->cell->schedule.must_recover != true;

    hits = lasts ? hits : draw_victim(dice, draw->cell, words, hits);
    draw_where(dice, draw->cell, words, !lasts);
    draw_outage(dice, draw->cell, words);
    if (spec_has_trigger(words)) {
        return;
    }
    if (lasts) {
        set_number(words, KEY_AFTER, hits > 1 ? dice_spread(dice, 1, hits - 1) : 0);
    } else {
        set_number(words, KEY_NTH, dice_spread(dice, 1, hits));
    }
}

/* Each scope gets as many places as its pauses can cover. The program's own code is small, and its
 * threads may be further apart. */
static void draw_preemption(dice_t *dice, const draw_t *draw, spec_words_t *words)
{
    static const struct {
        const char *inside;
        uint64_t most_parts, longest;
    } scopes[] = {{"program", 1, 4 * MILLISECOND},
                  {"libmpi*,libopen-pal*,mca_*,libmca_*", 4, 2 * MILLISECOND},
                  {"program", 2, 30 * MILLISECOND},
                  {"libuc*", 8, 2 * MILLISECOND},
                  {"libmpi*,libopen-pal*,mca_*,libmca_*", 2, 4 * MILLISECOND},
                  {"*", 16, 2 * MILLISECOND}};
    const schedule_t *schedule = &draw->cell->schedule;
    size_t scope = draw->attempt % G_N_ELEMENTS(scopes);
    uint64_t parts = dice_spread(dice, 1, scopes[scope].most_parts);
    uint64_t delay = dice_spread(dice, scopes[scope].longest / 4, scopes[scope].longest) /
                     MICROSECOND * MICROSECOND;

    if (!spec_has(words, KEY_INSIDE)) {
        spec_set(words, KEY_INSIDE, "%s",
                 schedule->inside ? schedule->inside : scopes[scope].inside);
    }
    if (!spec_has(words, KEY_PART) && parts > 1) {
        spec_set(words, KEY_PART, "%" PRIu64 "/%" PRIu64, 1 + dice_below(dice, parts), parts);
    }
    if (!spec_has(words, KEY_FOR)) {
        spec_set(words, KEY_FOR, "%s", text_duration(delay).text);
    }
    set_number(words, KEY_TIMES, PREEMPTED_TIME / delay);
    draw_where(dice, draw->cell, words, dice_chance(dice, 30));
}

void draw_spec(dice_t *dice, const draw_t *draw, spec_words_t *words)
{
    spec_words_t complete = *words;

    /* A failure is drawn for the points at which it will be, which may be its default ones. */
    spec_complete(&complete, false);
    if (fault_at(words->fault)->class != CLASS_LEGAL) {
        words->values[KEY_POINT] = complete.values[KEY_POINT];
    }

    point_set_t points = cell_reaches(draw->cell, words);
    uint64_t grown = (uint64_t)count_of(&draw->cell->coverage.pools, spec_word(words, KEY_POOL));
    uint64_t hits =
        grown && point_set_has(&points, POINT_MPOOL_GROW) ? grown : cell_hits(draw->cell, &points);

    if (fault_at(words->fault)->action == ACTION_PREEMPT) {
        draw_preemption(dice, draw, words);
    } else if (fault_at(words->fault)->class == CLASS_LEGAL) {
        draw_timing(dice, draw, words, hits);
    } else {
        draw_failure(dice, draw, words, hits);
    }
    spec_complete(words, false);
}

void draw_clogs(dice_t *dice, const draw_t *draw, const spec_words_t *words, schedule_t *schedule)
{
    const coverage_t *coverage = &draw->cell->coverage;
    point_set_t points = cell_reaches(draw->cell, words);
    uint64_t peers = coverage->links.count / (schedule_ranks(&draw->cell->schedule) > 0
                                                  ? (size_t)schedule_ranks(&draw->cell->schedule)
                                                  : 1);
    uint64_t nth = dice_spread(dice, 1, cell_hits(draw->cell, &points) / (peers ? peers : 1) + 1);

    for (uint64_t count = 1 + dice_below(dice, MOST_CLOGS); count > 0; count--) {
        rank_pair_t link = coverage->links.items[dice_below(dice, coverage->links.count)];
        spec_words_t clog = *words;

        set_number(&clog, KEY_RANK, (uint64_t)link.from);
        set_number(&clog, KEY_PEER, (uint64_t)link.to);
        set_number(&clog, KEY_NTH, nth);
        draw_delay(dice, draw, &clog);
        schedule_add_if_room(schedule, &clog);
    }
}
