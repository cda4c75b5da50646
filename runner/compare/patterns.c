#include "runner/compare/patterns.h"

#include <string.h>

static span_t span_of(const char *text)
{
    return (span_t){text, text + strlen(text)};
}

static bool has_non_finite(span_t text)
{
    bool has = false;

    for (span_t number; !has && span_next_number(&text, &number);) {
        has = !number_is_finite(number);
    }
    return has;
}

/* How many words are the same but for their numbers; -1 if the line has more or fewer words. */
static int likeness(const pattern_t *pattern, span_t line)
{
    span_t word;
    int same = 0;

    EACH (own, pattern->words) {
        if (!span_next_word(&line, &word)) {
            return -1;
        }
        same += !**own || span_shape(span_of(*own)) == span_shape(word);
    }
    return span_next_word(&line, &word) ? -1 : same;
}

pattern_t *patterns_absorb(patterns_t *patterns, span_t line)
{
    pattern_t *best = NULL;
    int most = -1;
    span_t rest = line, word;

    EACH (pattern, *patterns) {
        int same = likeness(pattern, line), count = (int)pattern->words.count;

        if (same > most && (2 * same >= count || count == 1)) {
            best = pattern;
            most = same;
        }
    }
    if (!best && patterns->count == MOST_PATTERNS) {
        return NULL;
    }
    best = best ? best : PUSH(*patterns);
    for (size_t i = 0; span_next_word(&rest, &word); i++) {
        if (i == best->words.count) {
            strings_add_format(&best->words, "%.*s", (int)span_length(word), word.start);
        } else if (!spans_are_equal(span_of(best->words.items[i]), word)) {
            *best->words.items[i] = '\0';
        }
    }
    best->has_non_finite = best->has_non_finite || has_non_finite(line);
    return best;
}

void pattern_open_gap(pattern_t *pattern, span_t line, const char *place)
{
    span_t word;

    EACH (own, pattern->words) {
        if (span_next_word(&line, &word) && word.start <= place && place < word.end) {
            **own = '\0';
        }
    }
}

static bool words_agree(span_t a, span_t b, tolerance_t tolerance)
{
    bool agree = span_shape(a) == span_shape(b);

    for (span_t x, y; agree && span_next_number(&a, &x) && span_next_number(&b, &y);) {
        agree = numbers_agree(x, y, tolerance);
    }
    return agree;
}

pattern_t *patterns_match(const patterns_t *patterns, span_t line, tolerance_t tolerance)
{
    pattern_t *best = NULL;
    size_t fewest = SIZE_MAX;

    EACH (pattern, *patterns) {
        bool fits = pattern->has_non_finite || !has_non_finite(line);
        span_t rest = line, word;
        size_t gaps = 0;

        EACH (own, pattern->words) {
            fits = fits && span_next_word(&rest, &word) &&
                   (!**own || words_agree(span_of(*own), word, tolerance));
            gaps += !**own;
        }
        if (fits && !span_next_word(&rest, &word) && gaps < fewest) {
            best = pattern;
            fewest = gaps;
        }
    }
    return best;
}

bool pattern_is_steady(const pattern_t *pattern, unsigned runs)
{
    bool is_steady = true;

    for (unsigned run = 1; run < runs; run++) {
        is_steady = is_steady && pattern->counts[run] == *pattern->counts;
    }
    return is_steady;
}

char *pattern_text(const pattern_t *pattern)
{
    char *text = NULL;

    EACH (word, pattern->words) {
        text_append(&text, "%s%s", text ? " " : "", **word ? *word : "*");
    }
    return text;
}

void patterns_clear(patterns_t *patterns)
{
    EACH (pattern, *patterns) {
        strings_clear(&pattern->words);
    }
    g_free(patterns->items);
}
