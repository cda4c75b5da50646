#include "runner/compare/lines.h"

#include <math.h>
#include <string.h>

/* A time such as 0:00:07 is one number: if its hours vary, so do its seconds. */
#define CLOCK   "\\d+:\\d\\d:\\d\\d"
#define DECIMAL "[-+]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eEdD][-+]?\\d+)?"
#define NUMBER  CLOCK "|0x[0-9a-fA-F]+|" DECIMAL "|[-+]?\\b(?i:nan|inf(?:inity)?)\\b"
#define UCX_LOG "^\\[\\d+\\.\\d+\\] \\[.*\\sUCX\\s+[A-Z]+\\s"

static void free_group(void *data)
{
    line_group_t *group = data;

    EACH (line, group->lines) {
        g_free(line->text);
        strings_clear(&line->numbers);
    }
    g_free(group->lines.items);
    g_free(group->shape);
    g_free(group);
}

static char *masked(const char *text, const GPtrArray *masks)
{
    char *rest = g_utf8_make_valid(text, -1);

    for (unsigned i = 0; i < masks->len; i++) {
        char *next = g_regex_replace_literal(masks->pdata[i], rest, -1, 0, "", 0, NULL);

        if (next) {
            g_free(rest);
            rest = next;
        }
    }
    return rest;
}

/* Blanks only pad numbers to a width, so none beside a number counts. */
static char *split(const char *text, const GRegex *number, strings_t *numbers)
{
    g_auto(GStrv) parts = g_regex_split(number, text, 0);
    GString *shape = g_string_new("");

    for (size_t i = 0; parts[i]; i++) {
        if (i % 2) {
            strings_add(numbers, parts[i]);
            g_string_append(shape, " \x01 ");
        } else {
            g_string_append(shape, g_strstrip(g_strdelimit(parts[i], "\t\r", ' ')));
        }
    }
    while (g_string_replace(shape, "  ", " ", 0)) {
    }
    return g_strstrip(g_string_free(shape, false));
}

GHashTable *lines_parse(const char *data, size_t size, const GPtrArray *masks)
{
    GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_group);
    g_autoptr(GRegex) number = g_regex_new("(" NUMBER ")", G_REGEX_OPTIMIZE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) ucx_log = g_regex_new(UCX_LOG, G_REGEX_RAW, 0, NULL);
    size_t position = 0;

    for (const char *at = data, *end; at < data + size; at = end + 1) {
        end = memchr(at, '\n', (size_t)(data + size - at));
        end = end ? end : data + size;

        g_autofree char *text = g_strndup(at, (size_t)(end - at));
        g_autofree char *visible = masked(text, masks);
        if (!*g_strstrip(visible) || g_regex_match(ucx_log, text, 0, NULL)) {
            continue;
        }

        line_t line = {.text = g_steal_pointer(&text), .position = position++};
        g_autofree char *shape = split(visible, number, &line.numbers);
        line_group_t *group = g_hash_table_lookup(groups, shape);
        if (!group) {
            group = g_new0(line_group_t, 1);
            group->shape = g_steal_pointer(&shape);
            g_hash_table_insert(groups, group->shape, group);
        }
        *PUSH(group->lines) = line;
    }
    return groups;
}

static int compare_lines(const void *first, const void *second)
{
    const line_t *a = first, *b = second;
    int order = 0;

    for (size_t i = 0; order == 0 && i < MIN(a->numbers.count, b->numbers.count); i++) {
        order = strverscmp(a->numbers.items[i], b->numbers.items[i]);
    }
    return order;
}

void lines_sort(line_group_t *group)
{
    sort(group->lines.items, group->lines.count, sizeof(line_t), compare_lines);
}

static double value_of(const char *number)
{
    g_autofree char *plain = g_strdelimit(g_strdup(number), "dD", 'e');

    return g_ascii_strtod(plain, NULL);
}

bool numbers_agree(const char *a, const char *b, double tolerance)
{
    if (strcmp(a, b) == 0) {
        return true;
    }
    if (strchr(a, 'x') || strchr(b, 'x') || (!strpbrk(a, ".eEdD") && !strpbrk(b, ".eEdD"))) {
        return false;
    }

    double x = value_of(a), y = value_of(b), larger = MAX(fabs(x), fabs(y));
    return isfinite(larger) && (fabs(x - y) <= tolerance * larger || larger <= tolerance);
}

bool number_is_coarse(const char *number)
{
    return g_regex_match_simple("^[-+]?(0*\\.0*\\d{1,2}|\\d\\.\\d)$", number, 0, 0);
}

bool shapes_are_alike(const char *a, const char *b)
{
    g_auto(GStrv) first = g_strsplit(a, " ", -1);
    g_auto(GStrv) second = g_strsplit(b, " ", -1);
    size_t same = 0, length = MIN(g_strv_length(first), g_strv_length(second));

    for (size_t i = 0; i < length; i++) {
        same += strcmp(first[i], second[i]) == 0;
    }
    return 2 * same >= length && (same > 0 || length == 1);
}
