#include "runner/compare/baseline.h"

#include "runner/compare/lines.h"

#include <string.h>

enum { SHOWN_LINE = 160 };

/* How the lines of one shape behave with no fault. */
typedef struct {
    bool is_unsteady; /* their number differs */
    bool is_unordered;
    bool *varies; /* by line, then by number */
} habit_t;

struct baseline {
    double tolerance;
    GPtrArray *masks;
    GPtrArray *runs; /* of lines_parse(); once settled only the first counts */
    GHashTable *habits;
    GByteArray *bytes; /* of the first run, if it is not text */
    bool *byte_varies;
    bool length_varies, is_settled;
};

static void free_habit(void *habit)
{
    g_free(((habit_t *)habit)->varies);
    g_free(habit);
}

baseline_t *baseline_create(const char *tolerance, const strings_t *masks, problem_t *problem)
{
    g_autoptr(baseline_t) baseline = g_new0(baseline_t, 1);
    char *rest = NULL;

    baseline->masks = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    baseline->runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    baseline->habits = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_habit);
    baseline->tolerance = tolerance ? g_ascii_strtod(tolerance, &rest) : 0;
    if (tolerance &&
        (rest == tolerance || *rest || !(baseline->tolerance >= 0 && baseline->tolerance < 1))) {
        fail(problem, "the tolerance '%.40s' is not a fraction below 1, such as 1e-9 or 0.001",
             tolerance);
        return NULL;
    }
    EACH (mask, *masks) {
        g_autoptr(GError) error = NULL;
        GRegex *regex = g_regex_new(*mask, 0, 0, &error);

        if (!regex) {
            fail(problem, "the mask '%.60s' is not a regular expression: %s", *mask,
                 error->message);
            return NULL;
        }
        g_ptr_array_add(baseline->masks, regex);
    }
    return g_steal_pointer(&baseline);
}

void baseline_destroy(baseline_t *baseline)
{
    if (baseline) {
        g_ptr_array_unref(baseline->masks);
        g_hash_table_unref(baseline->habits);
        g_ptr_array_unref(baseline->runs);
        g_clear_pointer(&baseline->bytes, g_byte_array_unref);
        g_free(baseline->byte_varies);
        g_free(baseline);
    }
}

void baseline_learn(baseline_t *baseline, const char *data, size_t size)
{
    if (!baseline->bytes && baseline->runs->len == 0 && memchr(data, '\0', size)) {
        baseline->bytes =
            g_byte_array_append(g_byte_array_new(), (const guint8 *)data, (guint)size);
        baseline->byte_varies = g_new0(bool, size + sizeof(double));
    }
    if (!baseline->bytes) {
        g_ptr_array_add(baseline->runs, lines_parse(data, size, baseline->masks));
        return;
    }
    baseline->length_varies = baseline->length_varies || size != baseline->bytes->len;
    for (size_t i = 0; i < MIN(size, baseline->bytes->len); i++) {
        /* The rest of a number that varies may do so next time. */
        if ((guint8)data[i] != baseline->bytes->data[i]) {
            memset(&baseline->byte_varies[i - i % sizeof(double)], true, sizeof(double));
        }
    }
}

static line_group_t *group_in(const baseline_t *baseline, size_t run, const char *shape)
{
    return g_hash_table_lookup(baseline->runs->pdata[run], shape);
}

/* Returns how many numbers vary. */
static size_t mark_variation(const baseline_t *baseline, const line_group_t *first, bool *varies)
{
    size_t width = first->lines.items->numbers.count, marked = 0;

    for (size_t i = 0; i < first->lines.count * width; i++) {
        varies[i] = false;
        for (size_t run = 1; run < baseline->runs->len; run++) {
            varies[i] =
                varies[i] || !numbers_agree(first->lines.items[i / width].numbers.items[i % width],
                                            group_in(baseline, run, first->shape)
                                                ->lines.items[i / width]
                                                .numbers.items[i % width],
                                            baseline->tolerance);
        }
        marked += varies[i];
    }
    return marked;
}

/* In a column of times, the few that happened to be equal are times too. */
static void spread_over_columns(const line_group_t *group, bool *varies)
{
    size_t width = group->lines.items->numbers.count;

    for (size_t column = 0; column < width; column++) {
        size_t marked = 0;

        for (size_t row = 0; row < group->lines.count; row++) {
            marked += varies[row * width + column];
        }
        for (size_t row = 0; 2 * marked > group->lines.count && row < group->lines.count; row++) {
            varies[row * width + column] = true;
        }
    }
}

/* Among times, a share such as 0.1 has too few digits to show that it varies too. */
static void spread_over_rows(const line_group_t *group, bool *varies)
{
    size_t width = group->lines.items->numbers.count;

    for (size_t row = 0; row < group->lines.count; row++, varies += width) {
        size_t marked = 0;

        for (size_t column = 0; column < width; column++) {
            marked += varies[column];
        }
        for (size_t column = 0; 2 * marked > width && column < width; column++) {
            varies[column] |= number_is_coarse(group->lines.items[row].numbers.items[column]);
        }
    }
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(((const line_t *)a)->position, ((const line_t *)b)->position);
}

static habit_t *study(const baseline_t *baseline, const line_group_t *group)
{
    habit_t *habit = g_new0(habit_t, 1);

    for (size_t run = 0; run < baseline->runs->len; run++) {
        const line_group_t *other = group_in(baseline, run, group->shape);

        habit->is_unsteady = habit->is_unsteady || !other ||
                             other->lines.count != group->lines.count ||
                             other->lines.items->numbers.count != group->lines.items->numbers.count;
    }
    if (habit->is_unsteady) {
        return habit;
    }
    habit->varies = g_new0(bool, group->lines.count * group->lines.items->numbers.count + 1);

    size_t in_order = mark_variation(baseline, group, habit->varies);
    for (size_t run = 0; run < baseline->runs->len; run++) {
        lines_sort(group_in(baseline, run, group->shape));
    }
    habit->is_unordered = 2 * mark_variation(baseline, group, habit->varies) < in_order;
    for (size_t run = 0; !habit->is_unordered && run < baseline->runs->len; run++) {
        line_group_t *other = group_in(baseline, run, group->shape);

        sort(other->lines.items, other->lines.count, sizeof(line_t), compare_positions);
    }
    mark_variation(baseline, group, habit->varies);
    spread_over_columns(group, habit->varies);
    spread_over_rows(group, habit->varies);
    return habit;
}

bool baseline_settle(baseline_t *baseline)
{
    bool has_steady = baseline->bytes && memchr(baseline->byte_varies, false, baseline->bytes->len);

    for (size_t run = 0; run < baseline->runs->len; run++) {
        GHashTableIter groups;
        line_group_t *group;

        g_hash_table_iter_init(&groups, baseline->runs->pdata[run]);
        while (g_hash_table_iter_next(&groups, NULL, (void **)&group)) {
            if (!g_hash_table_contains(baseline->habits, group->shape)) {
                habit_t *habit = study(baseline, group);

                g_hash_table_insert(baseline->habits, group->shape, habit);
                has_steady = has_steady || !habit->is_unsteady;
            }
        }
    }
    baseline->is_settled = true;
    return has_steady;
}

bool baseline_is_settled(const baseline_t *baseline)
{
    return baseline->is_settled;
}

static char *compare_bytes(const baseline_t *baseline, const char *data, size_t size)
{
    for (size_t i = 0; i < MIN(size, baseline->bytes->len); i++) {
        if (!baseline->byte_varies[i] && (guint8)data[i] != baseline->bytes->data[i]) {
            return g_strdup_printf("byte %zu is 0x%02x, and 0x%02x with no fault", i,
                                   (guint8)data[i], baseline->bytes->data[i]);
        }
    }
    return size == baseline->bytes->len || baseline->length_varies
               ? NULL
               : g_strdup_printf("it has %zu bytes, and %u with no fault", size,
                                 baseline->bytes->len);
}

typedef struct {
    const line_t *usual, *found; /* either may be NULL */
} difference_t;

static difference_t compare_group(const baseline_t *baseline, const habit_t *habit,
                                  const line_group_t *usual, line_group_t *found)
{
    size_t count = found ? found->lines.count : 0, width = usual->lines.items->numbers.count;

    if (found && habit->is_unordered) {
        lines_sort(found);
    }
    for (size_t row = 0; row < MAX(count, usual->lines.count); row++) {
        difference_t pair = {row < usual->lines.count ? &usual->lines.items[row] : NULL,
                             row < count ? &found->lines.items[row] : NULL};
        bool agrees = pair.usual && pair.found && pair.found->numbers.count == width;

        for (size_t i = 0; agrees && i < width; i++) {
            agrees = habit->varies[row * width + i] ||
                     numbers_agree(pair.usual->numbers.items[i], pair.found->numbers.items[i],
                                   baseline->tolerance);
        }
        if (!agrees) {
            return pair;
        }
    }
    return (difference_t){0};
}

static gboolean is_unsteady_like(void *shape, void *habit, void *wanted)
{
    return ((habit_t *)habit)->is_unsteady && shapes_are_alike(shape, wanted);
}

static size_t position_of(difference_t difference)
{
    return difference.usual   ? difference.usual->position
           : difference.found ? difference.found->position
                              : SIZE_MAX;
}

/* A line whose words have changed is one that is missing and one that is new, at the same place. */
static void keep_first(difference_t *first, difference_t other)
{
    if (position_of(other) < position_of(*first)) {
        *first = other;
    } else if (position_of(other) == position_of(*first)) {
        first->usual = first->usual ? first->usual : other.usual;
        first->found = first->found ? first->found : other.found;
    }
}

char *baseline_compare(const baseline_t *baseline, const char *data, size_t size)
{
    if (baseline->bytes) {
        return compare_bytes(baseline, data, size);
    }

    g_autoptr(GHashTable) found = lines_parse(data, size, baseline->masks);
    difference_t first = {0};
    GHashTableIter groups;
    line_group_t *group;

    g_hash_table_iter_init(&groups, baseline->runs->pdata[0]);
    while (g_hash_table_iter_next(&groups, NULL, (void **)&group)) {
        const habit_t *habit = g_hash_table_lookup(baseline->habits, group->shape);

        if (!habit->is_unsteady) {
            keep_first(&first, compare_group(baseline, habit, group,
                                             g_hash_table_lookup(found, group->shape)));
        }
    }
    g_hash_table_iter_init(&groups, found);
    while (g_hash_table_iter_next(&groups, NULL, (void **)&group)) {
        if (!g_hash_table_contains(baseline->habits, group->shape) &&
            !g_hash_table_find(baseline->habits, is_unsteady_like, group->shape)) {
            keep_first(&first, (difference_t){NULL, group->lines.items});
        }
    }
    return position_of(first) == SIZE_MAX
               ? NULL
               : g_strdup_printf("  with no fault: %.*s\n  now:           %.*s", SHOWN_LINE,
                                 first.usual ? first.usual->text : "(no such line)", SHOWN_LINE,
                                 first.found ? first.found->text : "(no such line)");
}
