/* From the text of a SPEC's value to its typed form. Whatever depends on the job or on the other
 * keys is checked when the SPEC is compiled. */
#include "runner/parse/spec.h"
#include "runner/parse/values.h"

#include <string.h>

static bool parse_part(const char *text, spec_value_t *value, problem_t *problem)
{
    g_auto(GStrv) numbers = g_strsplit(text, "/", 2);

    return numbers[1] ? parse_count(numbers[1], 1, INT32_MAX, &value->high, problem) &&
                            parse_count(numbers[0], 1, value->high, &value->low, problem)
                      : fail(problem, "write it as I/N, such as 2/8");
}

static bool parse_returned(const char *text, spec_value_t *value, problem_t *problem)
{
    char *rest = "";

    value->amount = strcmp(text, "null") == 0
                        ? 0
                        : g_ascii_strtoll(text, &rest, g_str_has_prefix(text, "0x") ? 16 : 10);
    return !*rest || fail(problem, "it must be a whole number, or NULL");
}

static bool parse_amount(const char *text, uint64_t least, spec_value_t *value, problem_t *problem)
{
    uint64_t low, high;

    if (!parse_size_range(text, &low, &high, problem)) {
        return false;
    }
    value->amount = (int64_t)low;
    return (low == high && low >= least) ||
           fail(problem, "it must be one number, at least %d", (int)least);
}

static bool parse_list(const char *text, uint64_t least, uint64_t most, number_list_t *list,
                       problem_t *problem)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    if (g_strv_length(items) > MAX_LISTED_NUMBERS) {
        return fail(problem, "it lists at most %d numbers", MAX_LISTED_NUMBERS);
    }
    for (char **item = items; *item; item++) {
        /* 1,000 is more likely a thousand than two hits. */
        if (item != items && **item == '0' && (*item)[1]) {
            return fail(problem, "'%s' is ambiguous: write no separator of thousands", text);
        }
        if (!parse_count(*item, least, most, &list->items[list->count++], problem)) {
            return false;
        }
    }
    return true;
}

static bool parse_sites(const char *text, problem_t *problem)
{
    g_auto(GStrv) names = g_strsplit(text, ",", -1);

    for (char **name = names; *name; name++) {
        if (!**name || strlen(*name) >= POINT_NAME_SIZE || strpbrk(*name, "*?")) {
            return fail(problem,
                        "a site is FILE:LINE, FUNCTION or MODULE+0xOFFSET, with no glob and "
                        "at most %d characters",
                        POINT_NAME_SIZE - 1);
        }
    }
    return true;
}

static bool parse_word(spec_key_t key, const char *text, const char *const *words, size_t count,
                       spec_value_t *value, problem_t *problem)
{
    int index = 0;
    bool is_valid = parse_choice(text, spec_key_names[key], words, count, &index, problem);

    value->number = (uint64_t)index;
    return is_valid;
}

static bool parse(spec_key_t key, const char *text, spec_value_t *value, problem_t *problem)
{
    static const char *const directions[DIRECTION_COUNT] = {"both", "in", "out"};
    static const char *const means[WATCH_MEANS_COUNT] = {"keys", "pages", "watchpoints"};
    int32_t error_number = 0;

    switch (key) {
    case KEY_SITE:
    case KEY_SPARE:
        return parse_sites(text, problem);
    case KEY_RANK:
    case KEY_PEER:
        return parse_ranks(text, &value->ranks, problem);
    case KEY_THREAD:
    case KEY_UNTIL_RANK:
    case KEY_UNTIL_THREAD:
        return parse_count(text, 0, MAX_RANKS - 1, &value->number, problem);
    case KEY_SIZE:
        return parse_size_range(text, &value->low, &value->high, problem);
    case KEY_NTH:
        return parse_list(text, 1, INT64_MAX, &value->list, problem);
    case KEY_FROM:
        return parse_list(text, 0, MAX_RANKS - 1, &value->list, problem);
    case KEY_EVERY:
    case KEY_AFTER:
    case KEY_TIMES:
        return parse_count(text, key != KEY_AFTER, INT64_MAX, &value->number, problem);
    case KEY_PROB:
        return parse_probability(text, &value->probability, problem);
    case KEY_POOL:
    case KEY_NAME:
    case KEY_INSIDE:
        return strlen(text) < SPEC_NAME_SIZE ||
               fail(problem, "it has at most %d characters", SPEC_NAME_SIZE - 1);
    case KEY_FOR:
        return parse_duration(text, &value->number, problem);
    case KEY_JUMP:
        return parse_duration(text, &value->number, problem) &&
               (value->number != FOREVER || fail(problem, "it must be a time, such as 1h"));
    case KEY_LIFE:
        return parse_count(text, 1, MAX_LIVES, &value->number, problem);
    case KEY_HOSTS:
        return parse_count(text, 2, MAX_PRETEND_HOSTS, &value->number, problem);
    case KEY_LIMIT:
        return parse_count(text, SMALLEST_TAG_LIMIT, INT32_MAX, &value->number, problem);
    case KEY_DIRECTION:
        return parse_word(key, text, directions, DIRECTION_COUNT, value, problem);
    case KEY_LAYOUT:
        return parse_word(key, text, layout_names, LAYOUT_COUNT, value, problem);
    case KEY_WITH:
        return parse_word(key, text, means, WATCH_MEANS_COUNT, value, problem);
    case KEY_DEVICE:
        return strlen(text) < DEVICE_NAME_SIZE ||
               fail(problem, "it has at most %d characters", DEVICE_NAME_SIZE - 1);
    case KEY_UNTIL:
        value->is_quiet = strcmp(text, "quiet") == 0;
        return true;
    case KEY_UNTIL_HIT:
        value->number = UNTIL_NEXT_HIT;
        return strcmp(text, "next") == 0 ||
               parse_count(text, 1, INT64_MAX, &value->number, problem);
    case KEY_ERRNO:
        if (!parse_errno(text, &error_number, problem)) {
            return false;
        }
        value->number = (uint64_t)error_number;
        return true;
    case KEY_BYTES:
    case KEY_BY:
    case KEY_OFFSET:
        return parse_amount(text, key != KEY_OFFSET, value, problem);
    case KEY_VALUE:
        return parse_returned(text, value, problem);
    case KEY_PART:
        return parse_part(text, value, problem);
    default:
        return true; /* it names points, of which a program may add more */
    }
}

const spec_value_t *spec_value_parse(spec_key_t key, const char *text, problem_t *problem)
{
    static GHashTable *known[KEY_COUNT];
    spec_value_t value = {.is_place = spec_names_place(key, text)};

    known[key] = known[key] ? known[key] : g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(known[key], text)) {
        if (!parse(key, text, &value, problem)) {
            fail_within(problem, "%s=%s", spec_key_names[key], text);
            return NULL;
        }
        value.text = g_strdup(text);
        g_hash_table_insert(known[key], (void *)value.text, g_memdup2(&value, sizeof(value)));
    }
    return g_hash_table_lookup(known[key], text);
}
