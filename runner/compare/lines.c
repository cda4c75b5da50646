#include "runner/compare/lines.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { LONGEST_DECIMAL = 400 };

bool spans_are_equal(span_t a, span_t b)
{
    return span_length(a) == span_length(b) && memcmp(a.start, b.start, span_length(a)) == 0;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && g_ascii_isdigit(*at)) {
        at++;
    }
    return at;
}

/* Each of these three returns the end of what starts at `at`, or `at` itself. */

static const char *skip_decimal(const char *at, const char *end)
{
    const char *digits = at + (*at == '-' || *at == '+'), *whole = skip_digits(digits, end);
    const char *past = whole < end && *whole == '.' ? skip_digits(whole + 1, end) : whole;

    if (whole == digits && past <= whole + 1) {
        return at;
    }
    if (past + 1 < end && (g_ascii_tolower(*past) == 'e' || g_ascii_tolower(*past) == 'd')) {
        const char *power = past + 1 + (past[1] == '-' || past[1] == '+');

        past = skip_digits(power, end) > power ? skip_digits(power, end) : past;
    }
    return past;
}

static const char *skip_clock_or_address(const char *at, const char *end)
{
    const char *hours = skip_digits(at, end), *past = at + 2;

    if (hours + strlen(":00:00") <= end && *hours == ':' && hours[3] == ':' &&
        skip_digits(hours + 1, end) == hours + 3 && skip_digits(hours + 4, end) == hours + 6) {
        return hours + strlen(":00:00");
    }
    while (*at == '0' && past < end && at[1] == 'x' && g_ascii_isxdigit(*past)) {
        past++;
    }
    return past > at + 2 ? past : at;
}

static const char *skip_non_finite(const char *at, const char *end)
{
    static const char *const names[] = {"nan", "inf", "infinity"};
    const char *word = at + (*at == '-' || *at == '+'), *past = word;

    while (past < end && (g_ascii_isalnum(*past) || *past == '_')) {
        past++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if ((size_t)(past - word) == strlen(names[i]) &&
            g_ascii_strncasecmp(word, names[i], strlen(names[i])) == 0) {
            return past;
        }
    }
    return at;
}

bool span_next_number(span_t *rest, span_t *number)
{
    for (const char *at = rest->start; at < rest->end; at++) {
        const char *past = at;
        bool is_sign = *at == '-' || *at == '+';

        if (g_ascii_isdigit(*at)) {
            past = skip_clock_or_address(at, rest->end);
        }
        if (past == at && (g_ascii_isdigit(*at) || is_sign || *at == '.')) {
            past = skip_decimal(at, rest->end);
        }
        if (past == at && (is_sign || (*at | ' ') == 'n' || (*at | ' ') == 'i') &&
            (at == rest->start || !(g_ascii_isalnum(at[-1]) || at[-1] == '_'))) {
            past = skip_non_finite(at, rest->end);
        }
        if (past > at) {
            *number = (span_t){at, past};
            rest->start = past;
            return true;
        }
    }
    return false;
}

bool span_next_word(span_t *rest, span_t *word)
{
    while (rest->start < rest->end && g_ascii_isspace(*rest->start)) {
        rest->start++;
    }
    word->start = rest->start;
    while (rest->start < rest->end && !g_ascii_isspace(*rest->start)) {
        rest->start++;
    }
    word->end = rest->start;
    return word->end > word->start;
}

uint64_t span_shape(span_t text)
{
    /* FNV-1a, in which a number counts as a byte that no text has. */
    const uint64_t prime = UINT64_C(0x100000001b3), a_number = 256;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (bool has_number = true; has_number;) {
        const char *at = text.start;
        span_t number;

        has_number = span_next_number(&text, &number);
        for (; at < (has_number ? number.start : text.end); at++) {
            hash = g_ascii_isspace(*at) ? hash : (hash ^ (unsigned char)*at) * prime;
        }
        hash = (hash ^ a_number) * prime;
    }
    return hash;
}

static bool has_any(span_t span, const char *characters)
{
    for (; *characters; characters++) {
        if (memchr(span.start, *characters, span_length(span))) {
            return true;
        }
    }
    return false;
}

static bool is_decimal(span_t number)
{
    return has_any(number, ".eEdD") && !has_any(number, "x");
}

static double value_of(span_t number)
{
    char plain[LONGEST_DECIMAL];

    g_snprintf(plain, sizeof(plain), "%.*s", (int)span_length(number), number.start);
    return has_any(number, "x:") ? NAN : g_ascii_strtod(g_strdelimit(plain, "dD", 'e'), NULL);
}

bool numbers_agree(span_t a, span_t b, tolerance_t tolerance)
{
    if (spans_are_equal(a, b)) {
        return true;
    }
    if (!is_decimal(a) && !is_decimal(b)) {
        return false;
    }

    double x = value_of(a), y = value_of(b), distance = fabs(x - y);
    return isfinite(distance) && (distance <= tolerance.relative * MAX(fabs(x), fabs(y)) ||
                                  distance <= tolerance.absolute);
}

bool number_is_finite(span_t number)
{
    return !has_any(number, "nN");
}

char *line_without_decimals(const char *line)
{
    GString *plain = g_string_new("");
    span_t rest = {line, line + strlen(line)}, number;

    while (span_next_number(&rest, &number)) {
        if (is_decimal(number)) {
            g_string_append_len(plain, line, number.start - line);
            g_string_truncate(plain, strlen(g_strchomp(plain->str)));
            g_string_append(plain, " N ");
            line = number.end + strspn(number.end, " \t");
        }
    }
    return g_string_free(g_string_append(plain, line), false);
}

char *text_last_shape(const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    const char *newline = strrchr(trimmed, '\n'), *line = newline ? newline + 1 : trimmed;

    return g_strdup_printf("%016" G_GINT64_MODIFIER "x",
                           span_shape((span_t){line, line + strlen(line)}));
}
