/* From a SPEC's words to the form that the ranks get. */
#include "runner/base/nearest.h"
#include "runner/parse/spec.h"
#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

static bool find_points(const char *globs, point_set_t *set, problem_t *problem)
{
    nearest_t nearest = {.word = globs};

    *set = point_set_matching(globs);
    if (!point_set_is_empty(set)) {
        return true;
    }
    for (point_t point = 0; point < point_count(); point++) {
        nearest_consider(&nearest, point_info(point)->name);
    }
    return fail(problem, "no point matches '%s'; did you mean %s? (see `chaos list points`)", globs,
                nearest.best);
}

static bool find_place(const char *place, point_set_t *set, problem_t *problem)
{
    g_autofree char *name = g_strconcat(PLACE_PREFIX, place, NULL);
    point_t point = point_register(name);

    *set = (point_set_t){{0}};
    if (point == POINT_NONE) {
        return fail(
            problem,
            "a command takes at most %d places, each a name of up to %d characters and no glob",
            MAX_ADDED_POINTS, POINT_NAME_SIZE - (int)sizeof(PLACE_PREFIX));
    }
    point_set_add(set, point);
    return true;
}

static bool compile_part(const char *text, spec_t *spec, problem_t *problem)
{
    g_auto(GStrv) numbers = g_strsplit(text, "/", 2);
    uint64_t part = 0, parts = 0;
    bool is_valid = numbers[1] ? parse_count(numbers[1], 1, INT32_MAX, &parts, problem) &&
                                     parse_count(numbers[0], 1, parts, &part, problem)
                               : fail(problem, "write it as I/N, such as 2/8");

    spec->part = (uint32_t)part;
    spec->parts = (uint32_t)parts;
    return is_valid;
}

static bool compile_returned(const char *text, spec_t *spec, problem_t *problem)
{
    char *rest = "";

    spec->amount = strcmp(text, "null") == 0
                       ? 0
                       : g_ascii_strtoll(text, &rest, g_str_has_prefix(text, "0x") ? 16 : 10);
    return !*rest || fail(problem, "it must be a whole number, or NULL");
}

static bool find_messages(const char *list, point_set_t *set, problem_t *problem)
{
    g_autofree char *copy = g_strdup(list);

    *set = (point_set_t){{0}};
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        bool is_known = false;
        for (point_t point = 0; point < point_count(); point++) {
            if (word_listed(point_info(point)->messages, name)) {
                point_set_add(set, point);
                is_known = true;
            }
        }
        if (!is_known) {
            g_autofree char *known = NULL;
            for (message_t message = 0; message < MESSAGE_COUNT; message++) {
                text_append(&known, " %s", point_info(point_of_send(message))->messages);
            }
            return fail(problem, "unknown message type '%s'; choose from:%s flush", name, known);
        }
    }
    return true;
}

static bool narrow(spec_t *spec, const point_set_t *allowed, problem_t *problem)
{
    for (size_t i = 0; i < G_N_ELEMENTS(allowed->words); i++) {
        spec->points.words[i] &= allowed->words[i];
    }
    return !point_set_is_empty(&spec->points) ||
           fail(problem, "it leaves %s no point to act at (its points: %s)",
                fault_at(spec->fault)->name, fault_at(spec->fault)->points);
}

/* A filter can only pass at a point that knows the thing it filters on. */
static bool narrow_to_flag(spec_t *spec, unsigned flag, problem_t *problem)
{
    point_set_t knowing = {{0}};
    for (point_t point = 0; point < point_count(); point++) {
        if (point_info(point)->flags & flag) {
            point_set_add(&knowing, point);
        }
    }
    return narrow(spec, &knowing, problem) ||
           fail(problem, "the points that this SPEC selects do not know it");
}

static bool compile_ranks(const char *text, int np, rank_set_t *set, problem_t *problem)
{
    if (!parse_ranks(text, set, problem)) {
        return false;
    }
    for (uint32_t i = 0; np > 0 && i < set->count; i++) {
        if (set->ranges[i].last >= np) {
            return fail(problem, "rank %d is out of range: the job has ranks 0 to %d",
                        set->ranges[i].last, np - 1);
        }
    }
    return true;
}

static bool compile_index(const char *text, int count, int32_t *index, problem_t *problem)
{
    uint64_t value;
    bool is_valid =
        parse_count(text, 0, (uint64_t)(count > 0 ? count : MAX_RANKS) - 1, &value, problem);
    *index = (int32_t)value;
    return is_valid;
}

static bool compile_amount(const char *text, uint64_t least, spec_t *spec, problem_t *problem)
{
    uint64_t low, high;
    if (!parse_size_range(text, &low, &high, problem)) {
        return false;
    }
    spec->amount = (int64_t)low;
    return (low == high && low >= least) ||
           fail(problem, "it must be one number, at least %d", (int)least);
}

static bool compile_name(const char *text, spec_t *spec, problem_t *problem)
{
    return snprintf(spec->name, sizeof(spec->name), "%s", text) < SPEC_NAME_SIZE ||
           fail(problem, "a name has at most %d characters", SPEC_NAME_SIZE - 1);
}

static bool compile_value(spec_key_t key, const char *text, int np, spec_t *spec,
                          problem_t *problem)
{
    point_set_t points;

    if (spec_names_place(key, text)) {
        return key == KEY_AT ? find_place(text, &points, problem) && narrow(spec, &points, problem)
               : key == KEY_SINCE ? find_place(text, &spec->since_points, problem)
               : spec_takes(spec->fault, KEY_UNTIL_HIT)
                   ? find_place(text, &spec->until_points, problem)
                   : fail(problem, "this fault takes only until=quiet");
    }
    switch (key) {
    case KEY_VALUE:
        return compile_returned(text, spec, problem);
    case KEY_PART:
        return compile_part(text, spec, problem);
    case KEY_INSIDE:
        return snprintf(spec->inside, sizeof(spec->inside), "%s", text) < SPEC_NAME_SIZE ||
               fail(problem, "it has at most %d characters", SPEC_NAME_SIZE - 1);
    case KEY_POINT:
        return find_points(text, &points, problem) && narrow(spec, &points, problem);
    case KEY_MSG:
        return find_messages(text, &points, problem) && narrow(spec, &points, problem);
    case KEY_RANK:
        return compile_ranks(text, np, &spec->ranks, problem);
    case KEY_PEER:
        return compile_ranks(text, np, &spec->peers, problem) &&
               narrow_to_flag(spec, POINT_PEER, problem);
    case KEY_THREAD:
        return compile_index(text, 0, &spec->thread, problem);
    case KEY_SIZE:
        return parse_size_range(text, &spec->min_size, &spec->max_size, problem) &&
               narrow_to_flag(spec, POINT_SIZE, problem);
    case KEY_SINCE:
        return find_points(text, &spec->since_points, problem);
    case KEY_NTH:
        return parse_count(text, 1, INT64_MAX, &spec->nth, problem);
    case KEY_EVERY:
        return parse_count(text, 1, INT64_MAX, &spec->every, problem);
    case KEY_AFTER:
        return parse_count(text, 0, INT64_MAX, &spec->after, problem);
    case KEY_TIMES:
        return parse_count(text, 1, INT64_MAX, &spec->times, problem);
    case KEY_PROB:
        return parse_probability(text, &spec->probability, problem);
    case KEY_POOL:
        return compile_name(text, spec, problem) && narrow_to_flag(spec, POINT_POOL, problem);
    case KEY_NAME:
        return compile_name(text, spec, problem);
    case KEY_FOR:
        return parse_duration(text, &spec->duration, problem);
    case KEY_UNTIL:
        spec->until_quiet = strcmp(text, "quiet") == 0;
        return spec->until_quiet || (spec_takes(spec->fault, KEY_UNTIL_HIT)
                                         ? find_points(text, &spec->until_points, problem)
                                         : fail(problem, "this fault takes only until=quiet"));
    case KEY_UNTIL_RANK:
        return compile_index(text, np, &spec->until_rank, problem);
    case KEY_UNTIL_THREAD:
        return compile_index(text, 0, &spec->until_thread, problem);
    case KEY_UNTIL_HIT:
        spec->until_hit = UNTIL_NEXT_HIT;
        return strcmp(text, "next") == 0 ||
               parse_count(text, 1, INT64_MAX, &spec->until_hit, problem);
    case KEY_ERRNO:
        return parse_errno(text, &spec->error_number, problem);
    default:
        return compile_amount(text, key != KEY_OFFSET, spec, problem);
    }
}

static bool narrow_to_action(spec_t *spec, problem_t *problem)
{
    const fault_t *fault = fault_at(spec->fault);
    point_set_t able = {{0}};

    for (point_t point = 0; point < point_count(); point++) {
        if (point_info(point)->actions & 1U << fault->action) {
            point_set_add(&able, point);
        }
    }
    /* One that acts only at the program's own points has none until a point is named. */
    return point_set_is_empty(&spec->points) || narrow(spec, &able, problem) ||
           fail(problem, "%s cannot act at the points that this SPEC selects", fault->name);
}

bool spec_compile(const spec_words_t *words, int np, spec_t *spec, problem_t *problem)
{
    point_set_t named =
        point_set_matching(words->values[KEY_POINT]); /* so that they are registered */

    if (spec_has(words, KEY_AT) && !find_place(words->values[KEY_AT], &named, problem)) {
        return false;
    }
    *spec = (spec_t){.fault = (uint32_t)words->fault,
                     .points = point_set_matching(fault_at(words->fault)->points),
                     .thread = ANY_THREAD,
                     .max_size = UINT64_MAX,
                     .probability = 1,
                     .amount = -1,
                     .until_rank = ANY_RANK,
                     .until_thread = ANY_THREAD,
                     .until_hit = 1};

    for (spec_key_t key = 0; key < KEY_COUNT; key++) {
        if (!spec_has(words, key)) {
            continue;
        }
        if (!compile_value(key, words->values[key], np, spec, problem)) {
            return fail_within(problem, "%s=%s", spec_key_names[key], words->values[key]);
        }
        if (!spec_key_fits(words->fault, key)) {
            return fail(problem, "%s must act alike on all ranks, so it takes no %s=",
                        fault_at(words->fault)->name, spec_key_names[key]);
        }
        if (key > KEY_UNTIL && key <= KEY_UNTIL_HIT && point_set_is_empty(&spec->until_points)) {
            return fail(problem, "%s needs until=POINT", spec_key_names[key]);
        }
    }
    /* A glob never takes in a place that another SPEC has named. */
    for (point_t point = POINT_FIRST_ADDED; point < point_count(); point++) {
        if (point_place(point) && !point_set_has(&named, point)) {
            spec->points.words[point / 64] &= ~(UINT64_C(1) << point % 64);
        }
    }
    return narrow_to_action(spec, problem);
}
