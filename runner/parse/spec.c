#include "runner/parse/spec.h"

#include "runner/base/nearest.h"
#include "runner/parse/values.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t:"

/* How long a pause waits for its until= point, unless told. */
#define DEFAULT_PATIENCE "10s"

void spec_set(spec_words_t *words, spec_key_t key, const char *format, ...)
{
    char text[MAX_VALUE_LENGTH + 1];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    words->values[key] = *text ? spec_value_parse(key, text, CANNOT_FAIL) : NULL;
}

void spec_set_list(spec_words_t *words, spec_key_t key, const number_list_t *list)
{
    g_autofree char *text = NULL;

    for (uint32_t i = 0; i < list->count; i++) {
        text_append(&text, "%s%" G_GUINT64_FORMAT, i ? "," : "", list->items[i]);
    }
    g_assert(text && strlen(text) <= MAX_VALUE_LENGTH);
    spec_set(words, key, "%s", text);
}

static bool find_fault(const char *text, size_t *fault, problem_t *problem)
{
    g_autofree char *name = name_normalised(text);
    nearest_t nearest = {.word = name};

    if ((*fault = fault_find(name)) < fault_count()) {
        return true;
    }
    for (size_t i = 0; i < fault_count(); i++) {
        nearest_consider(&nearest, fault_at(i)->name);
    }
    return fail(problem, "unknown fault '%.60s'; did you mean %s? (see `chaos list faults`)", text,
                nearest.best);
}

static bool find_key(size_t fault, const char *text, spec_key_t *found, problem_t *problem)
{
    g_autofree char *name = name_normalised(text);
    g_autofree char *taken = NULL;
    nearest_t nearest = {.word = name};

    for (*found = 0; *found < KEY_COUNT; ++*found) {
        if (strcmp(name, spec_key_names[*found]) == 0 && spec_takes(fault, *found)) {
            return true;
        }
    }
    for (spec_key_t key = 0; key < KEY_COUNT; key++) {
        if (spec_takes(fault, key)) {
            nearest_consider(&nearest, spec_key_names[key]);
            text_append(&taken, " %s", spec_key_names[key]);
        }
    }
    return fail(problem, "unknown key '%.60s' for %s; did you mean %s? It takes:%s", text,
                fault_at(fault)->name, nearest.best, taken);
}

/* Removes the blanks that people put around '=' and after a comma. */
static char *tightened(const char *text)
{
    char *tight = g_strdup(text), *out = tight;
    for (const char *c = text; *c; c++) {
        bool is_blank = *c == ' ' || *c == '\t';
        if (!is_blank || !(c[strspn(c, " \t")] == '=' || (out > tight && strchr("=,", out[-1])))) {
            *out++ = *c;
        }
    }
    *out = '\0';
    return tight;
}

static void normalise_value(spec_key_t key, char *value)
{
    bool is_name = key == KEY_MSG || key == KEY_POINT || key == KEY_UNTIL || key == KEY_SINCE;
    if (key == KEY_NAME || key == KEY_POOL || key == KEY_INSIDE || key == KEY_SITE ||
        key == KEY_SPARE || key == KEY_PATH || key == KEY_DEVICE || spec_names_place(key, value)) {
        return;
    }
    for (char *c = value; *c; c++) {
        *c = (char)(key == KEY_ERRNO       ? toupper((unsigned char)*c)
                    : is_name && *c == '-' ? '_'
                                           : tolower((unsigned char)*c));
    }
}

/* A place may hold colons, as in file.c:12 and ns::step, so one that no key=value follows is its
 * own. */
static char *next_word(char **rest)
{
    char *word = *rest;

    if (!word) {
        return NULL;
    }

    size_t length = strcspn(word, SEPARATORS);
    bool may_be_place =
        g_ascii_strncasecmp(word, "at=", 3) == 0 || g_ascii_strncasecmp(word, "until=", 6) == 0 ||
        g_ascii_strncasecmp(word, "site=", 5) == 0 || g_ascii_strncasecmp(word, "spare=", 6) == 0 ||
        g_ascii_strncasecmp(word, "since=", 6) == 0;
    while (may_be_place && word[length] == ':' && word[length + 1] &&
           word[length + 1 + strcspn(word + length + 1, SEPARATORS "=")] != '=') {
        length += 1 + strcspn(word + length + 1, SEPARATORS);
    }
    *rest = word[length] ? word + length + 1 : NULL;
    word[length] = '\0';
    return word;
}

static bool add_pairs(spec_words_t *words, char *rest, problem_t *problem)
{
    for (char *word; (word = next_word(&rest));) {
        spec_key_t key = 0;
        if (!*word) {
            continue;
        }
        const char *name = strsep(&word, "=");
        if (!word) {
            return fail(problem, "'%.60s' is not key=value", name);
        }
        if (!find_key(words->fault, name, &key, problem)) {
            return false;
        }
        if (spec_has(words, key)) {
            return fail(problem, "%s is given twice", spec_key_names[key]);
        }
        if (!*word || strlen(word) > MAX_VALUE_LENGTH) {
            return fail(problem, "%s needs a value of 1 to %d characters", spec_key_names[key],
                        MAX_VALUE_LENGTH);
        }
        normalise_value(key, word);
        if (!(words->values[key] = spec_value_parse(key, word, problem))) {
            return false;
        }
    }
    return true;
}

bool spec_parse(const char *text, spec_words_t *words, problem_t *problem)
{
    g_autofree char *tight = tightened(text);
    char *rest = tight + strspn(tight, SEPARATORS);
    const char *name = strsep(&rest, SEPARATORS);
    spec_t compiled;

    memset(words, 0, sizeof(*words));
    if (strpbrk(text, "\r\n#")) {
        return fail(problem, "a SPEC is one line, with no '#' in it");
    }
    if (!find_fault(name, &words->fault, problem) || !add_pairs(words, rest, problem)) {
        return false;
    }
    spec_words_t complete = *words;
    spec_complete(&complete, false);
    return spec_compile(&complete, 0, &compiled, problem);
}

static void add_missing(spec_words_t *words, const char *pairs)
{
    spec_words_t extra = {.fault = words->fault};
    g_autofree char *copy = g_strdup(pairs);
    problem_t problem;

    add_pairs(&extra, copy, &problem);
    for (spec_key_t key = 0; key < KEY_COUNT; key++) {
        if (!spec_has(words, key) && !(key == KEY_POINT && spec_has(words, KEY_AT))) {
            words->values[key] = extra.values[key];
        }
    }
}

bool spec_has_trigger(const spec_words_t *words)
{
    bool has_trigger = false;

    for (spec_key_t key = KEY_NTH; key <= KEY_TIMES; key++) {
        has_trigger = has_trigger || spec_has(words, key);
    }
    return has_trigger;
}

void spec_complete(spec_words_t *words, bool typical)
{
    const fault_t *fault = fault_at(words->fault);

    for (spec_key_t key = 0; key <= KEY_NAME; key++) {
        typical = typical && !spec_has(words, key);
    }
    if (spec_has(words, KEY_UNTIL)) {
        add_missing(words, "for=" DEFAULT_PATIENCE);
    }
    if (spec_has(words, KEY_PATH) && *fault->points == '*') {
        add_missing(words, "point=file/enter");
    }
    if (spec_has(words, KEY_SITE) && *fault->points == '*') {
        add_missing(words, "point=call/enter");
    }
    if (spec_has(words, KEY_FROM)) {
        add_missing(words, "until=quiet for=" DEFAULT_PATIENCE);
    }
    add_missing(words, typical ? fault->typical : NULL);
    add_missing(words, fault->defaults);
    /* Or it would strike again as soon as it had passed. */
    if (!spec_has_trigger(words) &&
        (fault->action == ACTION_SILENCE ||
         (fault->action == ACTION_FREEZE && spec_has(words, KEY_FOR)))) {
        add_missing(words, "times=1");
    }
}

uint64_t spec_duration(const spec_words_t *words)
{
    return spec_has(words, KEY_FOR) ? words->values[KEY_FOR]->number : 0;
}

fault_class_t spec_class(const spec_words_t *words)
{
    fault_class_t class = fault_at(words->fault)->class;
    return class == CLASS_LEGAL && spec_duration(words) == FOREVER ? CLASS_FAILURE : class;
}

char *spec_text(const spec_words_t *words)
{
    char *text = g_strdup(fault_at(words->fault)->name);
    for (spec_key_t key = 0; key < KEY_COUNT; key++) {
        if (spec_has(words, key)) {
            text_append(&text, ":%s=%s", spec_key_names[key], spec_word(words, key));
        }
    }
    return text;
}
