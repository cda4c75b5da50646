#include "runner/parse/values.h"

#include "protocol/board.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_DURATION (SECOND * 3600 * 24 * 365)

typedef struct {
    const char *names;
    uint64_t factor;
} unit_t;

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                 problem_t *problem)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end) {
        return fail(problem, "'%s' is not a whole number", text);
    }
    return (!errno && *value >= least && *value <= most) ||
           fail(problem, "%s is out of range: it must be from %" PRIu64 " to %" PRIu64, text, least,
                most);
}

/* Plain decimals only: strtod would also take signs, hex and "nan". */
static const char *skip_decimal(const char *text, double *value)
{
    size_t whole = strspn(text, "0123456789");
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    size_t length = whole + (fraction ? fraction + 1 : 0);
    g_autofree char *digits = g_strdup_printf("%.*s", (int)length, text);

    *value = strtod(digits, NULL);
    return text + length;
}

static bool parse_scaled(const char *text, const unit_t *units, const char *advice, uint64_t most,
                         uint64_t *value, problem_t *problem)
{
    double number;
    const char *rest = skip_decimal(text, &number);
    g_autofree char *unit = name_normalised(rest);

    if (rest != text && *rest == ',') {
        return fail(problem,
                    "'%s' is ambiguous: write decimals with a point, "
                    "and no separator of thousands",
                    text);
    }
    for (; rest != text && units->names; units++) {
        if (*unit ? word_listed(units->names, unit) : word_listed(units->names, "-")) {
            number *= (double)units->factor;
            *value = number > (double)most ? 0 : (uint64_t)(number + 0.5);
            return number <= (double)most || fail(problem, "'%s' is too large", text);
        }
    }
    return fail(problem, "'%s' %s: %s", text,
                rest != text && !*rest ? "has no unit" : "is not understood", advice);
}

bool parse_duration(const char *text, uint64_t *value, problem_t *problem)
{
    static const unit_t units[] = {{"ns", 1},
                                   {"us \xc2\xb5s \xce\xbcs", MICROSECOND},
                                   {"ms", MILLISECOND},
                                   {"s sec", SECOND},
                                   {"m min", 60 * SECOND},
                                   {"h", 3600 * SECOND},
                                   {NULL, 0}};
    if (strcasecmp(text, "forever") == 0) {
        *value = FOREVER;
        return true;
    }
    return parse_scaled(text, units, "write a time such as 20ms (ns, us, ms, s, m or h)",
                        LONGEST_DURATION, value, problem);
}

static bool parse_size(const char *text, uint64_t *value, problem_t *problem)
{
    static const unit_t units[] = {
        {"- b", 1}, {"k kb kib", 1 << 10}, {"m mb mib", 1 << 20}, {"g gb gib", 1 << 30}, {NULL, 0}};
    return parse_scaled(text, units, "write bytes or a range, such as 4096, 64k- or 1k-8k",
                        UINT64_C(1) << 50, value, problem);
}

bool parse_size_range(const char *text, uint64_t *least, uint64_t *most, problem_t *problem)
{
    g_autofree char *low = g_strdup(text);
    char *dash = strchr(low, '-');

    if (!dash || strcmp(text, "-") == 0) {
        return parse_size(text, least, problem) && parse_size(text, most, problem);
    }
    *dash = '\0';
    *least = 0;
    *most = UINT64_MAX;
    return (!*low || parse_size(low, least, problem)) &&
           (!dash[1] || parse_size(dash + 1, most, problem)) &&
           (*least <= *most || fail(problem, "the range %s runs backwards", text));
}

bool parse_probability(const char *text, double *value, problem_t *problem)
{
    const char *rest = skip_decimal(text, value);
    if (rest != text && *rest == ',') {
        return fail(problem, "'%s' is ambiguous: write decimals with a point, as in 0.5", text);
    }
    if (rest != text && strcmp(rest, "%") == 0) {
        *value /= 100;
        rest++;
    }
    return (rest != text && !*rest && *value <= 1) ||
           fail(problem, "'%s' is not a probability from 0 to 1", text);
}

bool parse_ranks(const char *text, rank_set_t *set, problem_t *problem)
{
    g_autofree char *copy = g_strdup(text);

    set->count = 0;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        const char *low = strsep(&item, "-"), *high = item ? item : low;
        uint64_t first, last;
        if (!*low || !*high) {
            return fail(problem, "'%s' is not a list of ranks such as 0-3,8", text);
        }
        if (!parse_count(low, 0, MAX_RANKS - 1, &first, problem) ||
            !parse_count(high, 0, MAX_RANKS - 1, &last, problem)) {
            return false;
        }
        if (first > last) {
            return fail(problem, "the range %s-%s runs backwards", low, high);
        }
        if (set->count == MAX_RANK_RANGES) {
            return fail(problem, "a list of ranks holds at most %d ranges", MAX_RANK_RANGES);
        }
        set->ranges[set->count].first = (int32_t)first;
        set->ranges[set->count++].last = (int32_t)last;
    }
    return true;
}

bool parse_errno(const char *text, int32_t *value, problem_t *problem)
{
    /* clang-format off */
#define E(name) {#name, name}
    static const struct {
        const char *name;
        int value;
    } errors[] = {
        E(EPERM), E(ENOENT), E(ESRCH), E(EINTR), E(EIO), E(EBADF), E(EAGAIN), E(ENOMEM),
        E(EACCES), E(EFAULT), E(EBUSY), E(EEXIST), E(ENODEV), E(EINVAL), E(ENFILE), E(EMFILE),
        E(EFBIG), E(ENOSPC), E(EROFS), E(EPIPE), E(ENOSYS), E(EPROTO), E(EADDRINUSE),
        E(EADDRNOTAVAIL), E(ENETDOWN), E(ENETUNREACH), E(ECONNABORTED), E(ECONNRESET),
        E(ENOBUFS), E(ENOTCONN), E(ETIMEDOUT), E(ECONNREFUSED), E(EHOSTUNREACH), E(ESTALE),
        E(EDQUOT)};
#undef E
    /* clang-format on */
    uint64_t number;

    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        if (strcasecmp(text, errors[i].name) == 0) {
            *value = errors[i].value;
            return true;
        }
    }
    if (!parse_count(text, 1, 4095, &number, problem)) {
        return fail(problem, "'%s' is not an error name such as EIO, or its number", text);
    }
    *value = (int32_t)number;
    return true;
}

bool parse_choice(const char *text, const char *what, const char *const *names, size_t count,
                  int *index, problem_t *problem)
{
    g_autofree char *name = name_normalised(text);
    g_autofree char *choices = NULL;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0) {
            *index = (int)i;
            return true;
        }
        text_append(&choices, "%s%s", i ? ", " : "", names[i]);
    }
    return fail(problem, "unknown %s '%s'; choose from: %s", what, text, choices);
}

char *name_normalised(const char *name)
{
    char *copy = g_strdup(name);
    for (char *c = copy; *c; c++) {
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    }
    return copy;
}
