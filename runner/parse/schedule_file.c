/* Reading and writing schedule files. */
#include "runner/base/files.h"
#include "runner/parse/schedule.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { MAX_SPEC_LINE = 8192, MAX_LIST_ITEMS = 16384 };

/* Undoes write_quoted(), in place. */
static bool unquote(char *text, problem_t *problem)
{
    char *out = text, *c = text + 1;

    for (; *c && *c != '"'; c++) {
        if (c[0] == '\\' && c[1] == 'x' && isxdigit((unsigned char)c[2]) &&
            isxdigit((unsigned char)c[3]) && strncmp(c + 2, "00", 2) != 0) {
            *out++ = (char)strtol((char[]){c[2], c[3], '\0'}, NULL, 16);
            c += 3;
        } else if (c[0] == '\\' && c[1] != '\\' && c[1] != '"') {
            return fail(problem, "inside quotes, a backslash starts \\\\, \\\" or \\xHH");
        } else {
            c += *c == '\\';
            *out++ = *c;
        }
    }
    if (!*c) {
        return fail(problem, "the closing quote is missing");
    }
    c += 1 + strspn(c + 1, BLANKS);
    *out = '\0';
    return !*c || *c == '#' || fail(problem, "there is text after the closing quote");
}

/* People write NAME = value and NAME="a value", as they would for a shell or for make. */
static bool tidy_variable(char *text, problem_t *problem)
{
    char *value = strchr(text, '=');

    if (!value || value > text + strcspn(text, "#")) {
        text[strcspn(text, "#")] = '\0';
        return true;
    }
    if (*g_strchug(++value) == '"') {
        return unquote(value, problem);
    }
    value[strcspn(value, "#")] = '\0';
    g_strchomp(value);
    return true;
}

static bool parse_setting(char *line, schedule_t *schedule, problem_t *problem)
{
    size_t length = strcspn(line, BLANKS "=");
    char *value = line + length + strspn(line + length, BLANKS "=");
    g_autofree char *name = g_strndup(line, length);

    if (*value == '"' || g_ascii_strcasecmp(name, "env") == 0) {
        if (!(*value == '"' ? unquote : tidy_variable)(value, problem)) {
            return false;
        }
    } else {
        value[strcspn(value, "#")] = '\0';
        g_strchomp(value);
    }
    if (schedule->argv.count + schedule->environment.count + schedule->launcher_options.count +
            schedule->only_jobs.count + schedule->spared_jobs.count + schedule->masks.count >=
        MAX_LIST_ITEMS) {
        return fail(problem, "a schedule holds at most %d arguments and variables", MAX_LIST_ITEMS);
    }
    return schedule_set(schedule, name, value, problem) || fail_within(problem, "@%.40s", name);
}

static bool parse_line(char *line, schedule_t *schedule, problem_t *problem)
{
    spec_words_t words;

    line += strspn(line, BLANKS);
    if (*line == '@') {
        return parse_setting(line + 1, schedule, problem);
    }
    line[strcspn(line, "#")] = '\0';
    if (strlen(line) > MAX_SPEC_LINE) {
        return fail(problem, "a SPEC has at most %d characters", MAX_SPEC_LINE);
    }
    /* Text pasted from a web page has no-break spaces. */
    for (char *space; (space = strstr(line, "\xc2\xa0"));) {
        space[0] = space[1] = ' ';
    }
    return !line[strspn(line, BLANKS)] ||
           (spec_parse(line, &words, problem) && schedule_add(schedule, &words, problem));
}

bool schedule_parse(const char *text, size_t size, const char *origin, schedule_t *schedule,
                    problem_t *problem)
{
    g_auto(GStrv) lines = text_lines(text, size);

    if (!lines) {
        return fail(problem, "%s is not a text file: save it as UTF-8", origin);
    }
    for (size_t i = 0; lines[i]; i++) {
        if (!parse_line(lines[i], schedule, problem)) {
            return fail_within(problem, "%s:%zu", origin, i + 1);
        }
    }
    return true;
}

bool schedule_load(const char *path, schedule_t *schedule, problem_t *problem)
{
    size_t size;
    g_autofree char *text = file_read(path, MAX_SCHEDULE_BYTES, &size);

    if (!text && errno == EFBIG) {
        return fail(problem, "%s is too large: a schedule has at most %d MiB", path,
                    MAX_SCHEDULE_BYTES >> 20);
    }
    return text ? schedule_parse(text, size, path, schedule, problem)
                : fail(problem, "cannot read %s: %s", path, strerror(errno));
}

/* Keeps every byte, in plain ASCII. */
static void write_quoted(FILE *out, const char *name, const char *value)
{
    if (!value) {
        return;
    }
    fprintf(out, "@%s \"", name);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if (*c < ' ' || *c > '~') {
            fprintf(out, "\\x%02x", *c);
        } else {
            fprintf(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        }
    }
    fputs("\"\n", out);
}

static void write_list(FILE *out, const char *name, const strings_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        write_quoted(out, name, list->items[i]);
    }
}

static void write_number(FILE *out, const char *name, int64_t value)
{
    if (value != UNSET) {
        fprintf(out, "@%s %" PRId64 "\n", name, value);
    }
}

static void write_word(FILE *out, const char *name, bool is_set, const char *word)
{
    if (is_set) {
        fprintf(out, "@%s %s\n", name, word);
    }
}

char *schedule_text(const schedule_t *schedule)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    write_number(out, "format", SCHEDULE_FORMAT);
    write_quoted(out, "about", schedule->about);
    write_number(out, "seed", schedule->seed);
    write_number(out, "np", schedule->np);
    write_number(out, "processes", schedule->processes);
    write_word(out, "suite",
               schedule->suite == true || (schedule->suite == false && schedule->np == UNSET),
               schedule->suite ? "on" : "off");
    if (schedule->transport != UNSET) {
        write_word(out, "transport", true, transport_names[schedule->transport]);
    }
    if (schedule->ucx != UNSET) {
        write_word(out, "ucx", true, ucx_mode_names[schedule->ucx]);
    }
    write_word(out, "launcher", schedule->launcher, schedule->launcher);
    write_word(out, "isolate", schedule->isolate == true, "on");
    write_word(out, "must_recover", schedule->must_recover == true, "on");
    write_word(out, "down_time", schedule->down_time, text_duration(schedule->down_time).text);
    write_number(out, "pretend_hosts", schedule->pretend_hosts);
    write_word(out, "fiu", schedule->fiu == true, "on");
    write_word(out, "ease", schedule->ease == false, "off");
    write_number(out, "corrupt_exit", schedule->corrupt_exit);
    write_word(out, "timeout", schedule->timeout, text_duration(schedule->timeout).text);
    write_word(out, "hang_timeout", schedule->hang_timeout,
               text_duration(schedule->hang_timeout).text);
    write_quoted(out, "job", schedule->job);
    write_quoted(out, "directory", schedule->directory);
    write_quoted(out, "started_by", schedule->started_by);
    write_quoted(out, "server", schedule->server);
    write_quoted(out, "ready", schedule->ready);
    write_quoted(out, "restart", schedule->restart);
    write_quoted(out, "inside", schedule->inside);
    write_quoted(out, "check", schedule->check);
    write_quoted(out, "compare", schedule->compare);
    write_quoted(out, "tolerance", schedule->tolerance);
    write_quoted(out, "absolute_tolerance", schedule->absolute_tolerance);
    write_list(out, "only_job", &schedule->only_jobs);
    write_list(out, "spare_job", &schedule->spared_jobs);
    write_list(out, "mask", &schedule->masks);
    write_list(out, "launcher_arg", &schedule->launcher_options);
    write_list(out, "arg", &schedule->argv);
    write_list(out, "env", &schedule->environment);
    for (size_t i = 0; i < schedule->spec_count; i++) {
        g_autofree char *spec = spec_text(&schedule->specs[i]);
        fprintf(out, "%s\n", spec);
    }
    fclose(out);
    return text;
}

bool schedule_save(const char *path, const schedule_t *schedule, problem_t *problem)
{
    g_autofree char *text = schedule_text(schedule);
    return file_write(path, text, strlen(text), problem);
}
