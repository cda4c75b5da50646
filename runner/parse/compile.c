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

static bool is_in_job(uint64_t rank, int np, problem_t *problem)
{
    return np <= 0 || rank < (uint64_t)np ||
           fail(problem, "rank %d is out of range: the job has ranks 0 to %d", (int)rank, np - 1);
}

static bool compile_ranks(const rank_set_t *given, int np, rank_set_t *set, problem_t *problem)
{
    *set = *given;
    for (uint32_t i = 0; i < set->count; i++) {
        if (!is_in_job((uint64_t)set->ranges[i].last, np, problem)) {
            return false;
        }
    }
    return true;
}

static bool compile_until(const spec_value_t *value, spec_t *spec, problem_t *problem)
{
    spec->until_quiet = value->is_quiet;
    return value->is_quiet || (spec_takes(spec->fault, KEY_UNTIL_HIT)
                                   ? (value->is_place ? find_place : find_points)(
                                         value->text, &spec->until_points, problem)
                                   : fail(problem, "this fault takes only until=quiet"));
}

/* Those values that are right for any job. */
static void copy_value(spec_key_t key, const spec_value_t *value, spec_t *spec)
{
    /* clang-format off */
    switch (key) {
    case KEY_SITE:         g_strlcpy(spec->sites, value->text, sizeof(spec->sites)); break;
    case KEY_SPARE:        g_strlcpy(spec->spared, value->text, sizeof(spec->spared)); break;
    case KEY_INSIDE:       g_strlcpy(spec->inside, value->text, sizeof(spec->inside)); break;
    case KEY_NAME:
    case KEY_POOL:         g_strlcpy(spec->name, value->text, sizeof(spec->name)); break;
    case KEY_PATH:         g_strlcpy(spec->path, value->text, sizeof(spec->path)); break;
    case KEY_DEVICE:       g_strlcpy(spec->device, value->text, sizeof(spec->device)); break;
    case KEY_DIRECTION:    spec->direction = (direction_t)value->number; break;
    case KEY_LIFE:         spec->life = (uint32_t)value->number; break;
    case KEY_JUMP:         spec->jump = value->number; break;
    case KEY_WITH:
    case KEY_LIMIT:        spec->amount = (int64_t)value->number; break;
    case KEY_THREAD:       spec->thread = (int32_t)value->number; break;
    case KEY_SIZE:         spec->min_size = value->low, spec->max_size = value->high; break;
    case KEY_NTH:          spec->nth = value->list; break;
    case KEY_FROM:         spec->senders = value->list; break;
    case KEY_EVERY:        spec->every = value->number; break;
    case KEY_AFTER:        spec->after = value->number; break;
    case KEY_TIMES:        spec->times = value->number; break;
    case KEY_PROB:         spec->probability = value->probability; break;
    case KEY_FOR:          spec->duration = value->number; break;
    case KEY_UNTIL_RANK:   spec->until_rank = (int32_t)value->number; break;
    case KEY_UNTIL_THREAD: spec->until_thread = (int32_t)value->number; break;
    case KEY_UNTIL_HIT:    spec->until_hit = value->number; break;
    case KEY_ERRNO:        spec->error_number = (int32_t)value->number; break;
    case KEY_PART:         spec->part = (uint32_t)value->low, spec->parts = (uint32_t)value->high; break;
    case KEY_BYTES:
    case KEY_BY:
    case KEY_OFFSET:
    case KEY_VALUE:        spec->amount = value->amount; break;
    default:               break;
    }
    /* clang-format on */
}

static bool compile_value(spec_key_t key, const spec_value_t *value, int np, spec_t *spec,
                          problem_t *problem)
{
    point_set_t points;

    copy_value(key, value, spec);
    switch (key) {
    case KEY_AT:
        return find_place(value->text, &points, problem) && narrow(spec, &points, problem);
    case KEY_POINT:
        return find_points(value->text, &points, problem) && narrow(spec, &points, problem);
    case KEY_MSG:
        return find_messages(value->text, &points, problem) && narrow(spec, &points, problem);
    case KEY_RANK:
        return compile_ranks(&value->ranks, np, &spec->ranks, problem);
    case KEY_PEER:
        return compile_ranks(&value->ranks, np, &spec->peers, problem) &&
               (fault_at(spec->fault)->action == ACTION_SILENCE || /* whom it cuts off */
                narrow_to_flag(spec, POINT_PEER, problem));
    case KEY_PATH:
        return narrow_to_flag(spec, POINT_PATH, problem);
    case KEY_SIZE:
        return narrow_to_flag(spec, POINT_SIZE, problem);
    case KEY_SINCE:
        return (value->is_place ? find_place : find_points)(value->text, &spec->since_points,
                                                            problem);
    case KEY_POOL:
        return narrow_to_flag(spec, POINT_POOL, problem);
    case KEY_UNTIL:
        return compile_until(value, spec, problem);
    case KEY_UNTIL_RANK:
        return is_in_job(value->number, np, problem);
    default:
        return true;
    }
}

static bool narrow_to_action(spec_t *spec, problem_t *problem)
{
    const fault_t *fault = fault_at(spec->fault);
    point_set_t able = {{0}};

    for (point_t point = 0; point < point_count(); point++) {
        if (point_info(point)->actions & ACTION_BIT(fault->action)) {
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
        point_set_matching(spec_word(words, KEY_POINT)); /* so that they are registered */

    if (spec_has(words, KEY_AT) && !find_place(spec_word(words, KEY_AT), &named, problem)) {
        return false;
    }
    *spec = (spec_t){.fault = (uint32_t)words->fault,
                     .points = point_set_matching(fault_at(words->fault)->points),
                     .thread = ANY_THREAD,
                     .max_size = UINT64_MAX,
                     .probability = 1,
                     .life = 1,
                     .amount = -1,
                     .until_rank = ANY_RANK,
                     .until_thread = ANY_THREAD,
                     .until_hit = 1};

    for (spec_key_t key = 0; key < KEY_COUNT; key++) {
        if (!spec_has(words, key)) {
            continue;
        }
        if (!compile_value(key, words->values[key], np, spec, problem)) {
            return fail_within(problem, "%s=%s", spec_key_names[key], spec_word(words, key));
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
