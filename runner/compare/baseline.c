#include "runner/compare/baseline.h"

#include "runner/compare/patterns.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum { SHOWN_LINE = 160, SHOWN_EXAMPLE = 80 };

/* A number this long does not come twice by chance. Only a small result is kept to look for one. */
enum { TELLING_DIGITS = 6, LARGEST_KEPT = 64 << 10 };

#define NO_LINE UINT32_MAX

#define EACH_GROUP(group, sample)                                                                  \
    for (GHashTableIter each_,                                                                     \
         *once_ = (g_hash_table_iter_init(&each_, (sample)->groups), &each_);                      \
         once_; once_ = NULL)                                                                      \
        for (line_group_t * group; g_hash_table_iter_next(&each_, (void **)&group, NULL);)

struct baseline {
    tolerance_t tolerance;
    GPtrArray *masks;
    sample_t *first; /* the other runs leave only their marks on it */
    uint8_t *varies; /* a bit for each of its bytes; in text, for the first of a number */
    /* Each run whole, until the baseline is settled, and how its clock was skewed. */
    struct {
        sample_t *sample;
        int skew;
    } kept[MOST_BASELINE_RUNS];
    patterns_t patterns;
    unsigned runs;
    bool has_varied, length_varies, is_too_irregular, is_settled;
    int next_skew;
    char *left_out;
};

static bool parse_tolerance(const char *text, double below, double *value)
{
    char *rest = NULL;

    *value = text ? g_ascii_strtod(text, &rest) : 0;
    return !text || (rest != text && !*rest && *value >= 0 && *value < below);
}

baseline_t *baseline_create(const char *relative, const char *absolute, const strings_t *masks,
                            problem_t *problem)
{
    g_autoptr(baseline_t) baseline = g_new0(baseline_t, 1);

    baseline->masks = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    if (!parse_tolerance(relative, 1, &baseline->tolerance.relative)) {
        fail(problem, "the tolerance '%.40s' is not a fraction below 1, such as 1e-9 or 0.001",
             relative);
        return NULL;
    }
    if (!parse_tolerance(absolute, INFINITY, &baseline->tolerance.absolute)) {
        fail(problem, "the absolute tolerance '%.40s' is not a number such as 1e-12", absolute);
        return NULL;
    }
    EACH (mask, *masks) {
        g_autoptr(GError) error = NULL;
        GRegex *regex = g_regex_new(*mask, G_REGEX_OPTIMIZE, 0, &error);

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
        sample_free(baseline->first);
        for (size_t i = 1; i < MOST_BASELINE_RUNS; i++) {
            sample_free(baseline->kept[i].sample);
        }
        patterns_clear(&baseline->patterns);
        g_free(baseline->varies);
        g_free(baseline->left_out);
        g_free(baseline);
    }
}

const GPtrArray *baseline_masks(const baseline_t *baseline)
{
    return baseline->masks;
}

static bool varies(const baseline_t *baseline, const char *place)
{
    size_t offset = (size_t)(place - baseline->first->data);

    return baseline->varies[offset / CHAR_BIT] >> offset % CHAR_BIT & 1;
}

static void mark(baseline_t *baseline, const char *place)
{
    size_t offset = (size_t)(place - baseline->first->data);

    baseline->varies[offset / CHAR_BIT] |= (uint8_t)(1 << offset % CHAR_BIT);
}

static bool is_same(baseline_t *baseline, sample_t *sample)
{
    return sample->size == baseline->first->size &&
           samples_first_difference(baseline->first, sample, 0) == sample->size;
}

/* The rest of a number that varies may do so next time, so all its 8 bytes are left out. */
static void learn_bytes(baseline_t *baseline, sample_t *sample)
{
    size_t end = MIN(sample->size, baseline->first->size);

    baseline->length_varies = baseline->length_varies || sample->size != baseline->first->size;
    for (size_t at = 0; (at = samples_first_difference(baseline->first, sample, at)) < end;) {
        baseline->varies[at / CHAR_BIT] = UINT8_MAX;
        at += CHAR_BIT - at % CHAR_BIT;
    }
}

/* Returns how many numbers differ between two groups of one shape and size. */
static size_t pair_lines(baseline_t *baseline, line_group_t *own, sample_t *sample,
                         const line_group_t *other, bool sorted, bool marks)
{
    g_autofree uint32_t *ours = sample_offsets(baseline->first, own, sorted);
    g_autofree uint32_t *theirs = sample_offsets(sample, other, sorted);
    size_t differing = 0;

    for (uint32_t row = 0; row < own->count; row++) {
        span_t a = sample_line(baseline->first, ours[row]), b = sample_line(sample, theirs[row]);
        bool is_equal = spans_are_equal(a, b);

        for (span_t x, y; !is_equal && span_next_number(&a, &x) && span_next_number(&b, &y);) {
            if (varies(baseline, x.start) && number_is_finite(y)) {
                continue;
            }
            if (!numbers_agree(x, y, baseline->tolerance)) {
                differing++;
                if (marks) {
                    mark(baseline, x.start);
                    own->has_non_finite |= !number_is_finite(x) || !number_is_finite(y);
                }
            }
        }
    }
    return differing;
}

static void learn_numbers(baseline_t *baseline, line_group_t *own, sample_t *sample,
                          const line_group_t *other)
{
    size_t differing = pair_lines(baseline, own, sample, other, own->is_unordered, false);

    if (differing > 0 && !own->is_unordered && own->count > 1) {
        own->is_unordered = 2 * pair_lines(baseline, own, sample, other, true, false) < differing;
    }
    if (differing > 0) {
        pair_lines(baseline, own, sample, other, own->is_unordered, true);
    }
}

/* The lines count for the runs from `run` up to `last_run`. */
static void learn_patterns(baseline_t *baseline, sample_t *sample, const line_group_t *group,
                           unsigned run, unsigned last_run)
{
    g_autofree uint32_t *offsets = sample_offsets(sample, group, false);

    for (uint32_t row = 0; row < group->count && !baseline->is_too_irregular; row++) {
        span_t line = sample_line(sample, offsets[row]), rest = line, number;
        pattern_t *pattern = patterns_absorb(&baseline->patterns, line);

        baseline->is_too_irregular = !pattern;
        for (unsigned each = run; pattern && each <= last_run; each++) {
            pattern->counts[each]++;
        }
        while (pattern && sample == baseline->first && span_next_number(&rest, &number)) {
            if (varies(baseline, number.start)) {
                pattern_open_gap(pattern, line, number.start);
            }
        }
    }
}

static void learn_text(baseline_t *baseline, sample_t *sample)
{
    sample_index(baseline->first);
    sample_index(sample);
    EACH_GROUP (own, baseline->first) {
        const line_group_t *other = sample_group(sample, own->shape);

        if (!own->is_irregular && other && other->count == own->count) {
            learn_numbers(baseline, own, sample, other);
        } else if (!own->is_irregular) {
            own->is_irregular = true;
            learn_patterns(baseline, baseline->first, own, 0, baseline->runs - 1);
        }
    }
    EACH_GROUP (other, sample) {
        const line_group_t *own = sample_group(baseline->first, other->shape);

        if (!own || own->is_irregular) {
            learn_patterns(baseline, sample, other, baseline->runs, baseline->runs);
        }
    }
}

void baseline_learn(baseline_t *baseline, sample_t *sample)
{
    g_assert(baseline->runs < MOST_BASELINE_RUNS && !baseline->is_settled);
    if (!baseline->first) {
        baseline->first = sample;
        baseline->varies = g_new0(uint8_t, sample->size / CHAR_BIT + 1);
    } else if (!baseline->has_varied && is_same(baseline, sample)) {
        /* It teaches nothing. */
    } else if (!baseline->first->is_text || !sample->is_text) {
        baseline->has_varied = true;
        baseline->is_too_irregular |= baseline->first->is_text != sample->is_text;
        learn_bytes(baseline, sample);
    } else {
        baseline->has_varied = true;
        learn_text(baseline, sample);
    }
    baseline->kept[baseline->runs].sample = sample->size <= LARGEST_KEPT ? sample : NULL;
    baseline->kept[baseline->runs].skew = baseline->next_skew;
    if (baseline->runs++ > 0 && sample->size > LARGEST_KEPT) {
        sample_free(sample);
    }
}

void baseline_expect_skew(baseline_t *baseline, int skew)
{
    baseline->next_skew = skew;
}

bool baseline_has_varied(const baseline_t *baseline)
{
    return baseline->has_varied;
}

typedef struct {
    size_t numbers, varying, unordered, steady_lines;
    uint32_t example;
} census_t;

/* In a column that mostly varies, the few numbers that happened to be equal vary too. */
static void settle_group(baseline_t *baseline, const line_group_t *group, census_t *census)
{
    g_autofree uint32_t *offsets = sample_offsets(baseline->first, group, false);
    LIST_OF(uint32_t) marked = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t row = 0; row < group->count; row++) {
            span_t line = sample_line(baseline->first, offsets[row]), number;

            for (size_t column = 0; span_next_number(&line, &number); column++) {
                uint32_t *count = column < marked.count ? &marked.items[column] : PUSH(marked);

                if (pass == 0) {
                    *count += varies(baseline, number.start);
                    census->numbers++;
                } else if (*count > group->count / 2 || varies(baseline, number.start)) {
                    mark(baseline, number.start);
                    census->varying++;
                    census->example = MIN(census->example, offsets[row]);
                }
            }
        }
    }
    census->unordered += group->is_unordered ? group->count : 0;
    census->steady_lines += group->count;
    g_free(marked.items);
}

static void leave_out(baseline_t *baseline, char *part)
{
    text_append(&baseline->left_out, "%s%s", baseline->left_out ? "; " : "", part);
    g_free(part);
}

static bool has_telling_number(sample_t *sample)
{
    bool has = false;

    for (span_t rest = {sample->data, sample->data + sample->size}, number;
         span_next_number(&rest, &number);) {
        has = has || span_length(number) >= TELLING_DIGITS;
    }
    return has;
}

static bool comes_again(const baseline_t *baseline, size_t run)
{
    sample_t *own = baseline->kept[run].sample;
    bool comes = false;

    for (size_t i = run + 1; own && i < baseline->runs; i++) {
        sample_t *other = baseline->kept[i].sample;

        comes = comes ||
                (other && baseline->kept[i].skew != baseline->kept[run].skew &&
                 other->size == own->size && samples_first_difference(own, other, 0) == own->size);
    }
    return comes && has_telling_number(own);
}

bool baseline_needs_more_runs(const baseline_t *baseline)
{
    sample_t *first = baseline->kept->sample;
    bool needs = baseline->runs < MOST_BASELINE_RUNS && first && first->is_text,
         has_integer = false;

    for (size_t run = 0; needs && run < baseline->runs; run++) {
        needs = !comes_again(baseline, run);
    }
    if (!needs) {
        return false;
    }
    for (span_t rest = {first->data, first->data + first->size}, number;
         span_next_number(&rest, &number);) {
        needs = needs && varies(baseline, number.start);
        has_integer = has_integer || (span_length(number) >= TELLING_DIGITS &&
                                      !memchr(number.start, '.', span_length(number)));
    }
    return needs && has_integer;
}

/* Where every number varies, nothing of the result would be compared. If two runs with different
 * clocks agree all the same, that is the job's usual result, and the others are its failures. */
static bool settle_on_usual(baseline_t *baseline)
{
    for (size_t run = 0; run < baseline->runs; run++) {
        if (!comes_again(baseline, run)) {
            continue;
        }
        if (run > 0) {
            sample_free(baseline->first);
            baseline->first = g_steal_pointer(&baseline->kept[run].sample);
        }
        g_free(baseline->varies);
        baseline->varies = g_new0(uint8_t, baseline->first->size / CHAR_BIT + 1);
        return true;
    }
    return false;
}

static bool settle_text(baseline_t *baseline)
{
    census_t census = {.example = NO_LINE};
    bool has_steady = baseline->first->size > 0 && !baseline->first->groups;

    if (baseline->first->groups) {
        EACH_GROUP (group, baseline->first) {
            if (!group->is_irregular) {
                settle_group(baseline, group, &census);
            }
        }
    }
    if (census.varying && census.varying == census.numbers && !baseline->patterns.count &&
        settle_on_usual(baseline)) {
        return true;
    }
    if (census.varying) {
        span_t line = sample_line(baseline->first, census.example);

        leave_out(baseline,
                  g_strdup_printf("%zu of %zu numbers, first in `%.*s`", census.varying,
                                  census.numbers, (int)MIN(span_length(line), SHOWN_EXAMPLE),
                                  line.start));
    }
    if (census.unordered) {
        leave_out(baseline, g_strdup_printf("the order of %zu lines", census.unordered));
    }
    EACH (pattern, baseline->patterns) {
        has_steady = has_steady || pattern_is_steady(pattern, baseline->runs);
    }
    if (baseline->patterns.count) {
        g_autofree char *example = pattern_text(baseline->patterns.items);

        leave_out(baseline,
                  g_strdup_printf("words or repeats of %zu kind%s of line, such as `%.*s`",
                                  baseline->patterns.count, baseline->patterns.count > 1 ? "s" : "",
                                  SHOWN_EXAMPLE, example));
    }
    if (baseline->first->log_lines) {
        leave_out(baseline, g_strdup("UCX's log lines"));
    }
    return has_steady || census.steady_lines > 0;
}

static bool settle_bytes(baseline_t *baseline)
{
    size_t size = baseline->first->size, varying = 0;

    for (size_t at = 0; at < size; at += CHAR_BIT) {
        varying += baseline->varies[at / CHAR_BIT] ? MIN(CHAR_BIT, size - at) : 0;
    }
    if (varying) {
        leave_out(baseline, g_strdup_printf("%zu of %zu bytes", varying, size));
    }
    if (baseline->length_varies) {
        leave_out(baseline, g_strdup("its length"));
    }
    return varying < size;
}

bool baseline_settle(baseline_t *baseline, problem_t *problem)
{
    baseline->is_settled = true;
    if (baseline->is_too_irregular) {
        return fail(problem, "more than %d kinds of line differ among the runs with no fault",
                    MOST_PATTERNS);
    }
    return (baseline->first && (baseline->first->is_text ? settle_text : settle_bytes)(baseline)) ||
           fail(problem, "nothing is the same in every run with no fault");
}

bool baseline_is_settled(const baseline_t *baseline)
{
    return baseline->is_settled;
}

const char *baseline_left_out(const baseline_t *baseline)
{
    return baseline->left_out;
}

static char *compare_bytes(baseline_t *baseline, sample_t *sample)
{
    sample_t *first = baseline->first;
    size_t end = MIN(sample->size, first->size);

    for (size_t at = 0; (at = samples_first_difference(first, sample, at)) < end; at++) {
        if (!varies(baseline, first->data + at)) {
            return g_strdup_printf("byte %zu is 0x%02x, and 0x%02x with no fault", at,
                                   (guint8)sample->data[at], (guint8)first->data[at]);
        }
    }
    return sample->size == first->size || baseline->length_varies
               ? NULL
               : g_strdup_printf("it has %zu bytes, and %zu with no fault", sample->size,
                                 first->size);
}

/* The offsets of a line with no fault, and of what stands in its place. Either may be NO_LINE. */
typedef struct {
    uint32_t usual, found;
} difference_t;

static bool lines_agree(const baseline_t *baseline, const line_group_t *group, span_t a, span_t b)
{
    bool agree = true, is_equal = spans_are_equal(a, b);

    for (span_t x, y; agree && !is_equal && span_next_number(&a, &x) && span_next_number(&b, &y);) {
        agree = varies(baseline, x.start) ? number_is_finite(y) || group->has_non_finite
                                          : numbers_agree(x, y, baseline->tolerance);
    }
    return agree;
}

static difference_t compare_group(baseline_t *baseline, const line_group_t *own, sample_t *sample)
{
    const line_group_t *other = sample_group(sample, own->shape);
    uint32_t count = other ? other->count : 0;
    g_autofree uint32_t *ours = sample_offsets(baseline->first, own, own->is_unordered);
    g_autofree uint32_t *theirs = other ? sample_offsets(sample, other, own->is_unordered) : NULL;

    for (uint32_t row = 0; row < MAX(count, own->count); row++) {
        difference_t pair = {row < own->count ? ours[row] : NO_LINE,
                             row < count ? theirs[row] : NO_LINE};

        if (pair.usual == NO_LINE || pair.found == NO_LINE ||
            !lines_agree(baseline, own, sample_line(baseline->first, pair.usual),
                         sample_line(sample, pair.found))) {
            return pair;
        }
    }
    return (difference_t){NO_LINE, NO_LINE};
}

/* The first line of the group that no pattern has room for. */
static uint32_t find_stranger(baseline_t *baseline, sample_t *sample, const line_group_t *group)
{
    g_autofree uint32_t *offsets = sample_offsets(sample, group, false);

    for (uint32_t row = 0; row < group->count; row++) {
        pattern_t *pattern = patterns_match(&baseline->patterns, sample_line(sample, offsets[row]),
                                            baseline->tolerance);

        if (!pattern ||
            (++pattern->found > *pattern->counts && pattern_is_steady(pattern, baseline->runs))) {
            return offsets[row];
        }
    }
    return NO_LINE;
}

static char *shown(sample_t *sample, uint32_t offset)
{
    span_t line = offset == NO_LINE ? (span_t){0} : sample_line(sample, offset);

    return line.start ? g_strndup(line.start, MIN(span_length(line), SHOWN_LINE)) : NULL;
}

static char *compare_text(baseline_t *baseline, sample_t *sample)
{
    difference_t first = {NO_LINE, NO_LINE};
    uint32_t stranger = NO_LINE;

    sample_index(baseline->first);
    sample_index(sample);
    EACH (pattern, baseline->patterns) {
        pattern->found = 0;
    }
    EACH_GROUP (own, baseline->first) {
        difference_t pair = own->is_irregular ? first : compare_group(baseline, own, sample);

        first = MIN(pair.usual, pair.found) < MIN(first.usual, first.found) ? pair : first;
    }
    EACH_GROUP (other, sample) {
        const line_group_t *own = sample_group(baseline->first, other->shape);
        uint32_t found =
            !own || own->is_irregular ? find_stranger(baseline, sample, other) : NO_LINE;

        stranger = MIN(stranger, found);
    }

    /* A line whose words have changed is one that is missing and one that is new. */
    g_autofree char *usual = shown(baseline->first, first.usual);
    g_autofree char *found = shown(sample, first.found == NO_LINE ? stranger : first.found);
    EACH (pattern, baseline->patterns) {
        if (!usual && first.found == NO_LINE && pattern->found < *pattern->counts &&
            pattern_is_steady(pattern, baseline->runs)) {
            usual = pattern_text(pattern);
        }
    }
    return usual || found
               ? g_strdup_printf("  with no fault: %s\n  now:           %s",
                                 usual ? usual : "(no such line)", found ? found : "(no such line)")
               : NULL;
}

char *baseline_compare(baseline_t *baseline, sample_t *sample)
{
    if (is_same(baseline, sample)) {
        return NULL;
    }
    if (baseline->first->is_text && !sample->is_text) {
        return g_strdup("it is not text, as it is with no fault");
    }
    return (baseline->first->is_text ? compare_text : compare_bytes)(baseline, sample);
}

/* The lines at the end that each have a shape of their own are the job's summary. The last line of
 * a shape that repeats is compared too, and before it a restarted job may say anything. */
char *baseline_compare_end(baseline_t *baseline, sample_t *sample)
{
    sample_t *usual = baseline->first;
    uint32_t summary = 0, last = 0;

    sample_index(usual);
    sample_index(sample);
    EACH_GROUP (own, usual) {
        summary = own->count > 1 && !own->is_irregular ? MAX(summary, own->last) : summary;
        last = !own->is_irregular ? MAX(last, own->last) : last;
    }
    EACH_GROUP (own, usual) {
        const line_group_t *other = sample_group(sample, own->shape);
        uint32_t ours = usual->lines.items[own->last].offset,
                 theirs = other ? sample->lines.items[other->last].offset : NO_LINE;
        bool is_needed = own->last == last && own->count == 1;

        if (own->is_irregular || own->is_unordered || own->last < (summary ? summary : last) ||
            (other
                 ? lines_agree(baseline, own, sample_line(usual, ours), sample_line(sample, theirs))
                 : !is_needed)) {
            continue;
        }

        g_autofree char *expected = shown(usual, ours), *found = shown(sample, theirs);
        return g_strdup_printf("  with no fault: %s\n  now:           %s", expected,
                               found ? found : "(no such line)");
    }
    return NULL;
}
