/* Reading and writing schedule files. */
#include "runner/base/files.h"
#include "runner/parse/schedule.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

enum { MAX_SPEC_LINE = 8192, MAX_LIST_ITEMS = 16384 };

static void trim_end(char *text)
{
    for (size_t end = strlen(text); end > 0 && strchr(BLANKS, text[end - 1]); end--) {
        text[end - 1] = '\0';
    }
}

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

static bool parse_setting(char *line, schedule_t *schedule, problem_t *problem)
{
    size_t length = strcspn(line, BLANKS "=");
    char *value = line + length + strspn(line + length, BLANKS "=");
    OWNED char *name = text_format("%.*s", (int)length, line);

    if (*value != '"') {
        value[strcspn(value, "#")] = '\0';
        trim_end(value);
    } else if (!unquote(value, problem)) {
        return false;
    }
    if (schedule->argv.count + schedule->environment.count + schedule->launcher_options.count >=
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

/* Windows tools save UTF-16 with a byte-order mark. NULL if it is not text. */
static char *as_utf8(const char *text, size_t size)
{
    if (size < 2 || (memcmp(text, "\xff\xfe", 2) != 0 && memcmp(text, "\xfe\xff", 2) != 0)) {
        return memchr(text, '\0', size) ? NULL : text_format("%.*s", (int)size, text);
    }
    size_t room = 2 * size;
    char *converted = zeroed(room + 1, 1), *in = (char *)text, *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1 || iconv(converter, &in, &size, &out, &room) == (size_t)-1 ||
        converted + strlen(converted) != out) {
        text_replace(&converted, NULL);
    }
    if ((intptr_t)converter != -1) {
        iconv_close(converter);
    }
    return converted;
}

bool schedule_parse(const char *text, size_t size, const char *origin, schedule_t *schedule,
                    problem_t *problem)
{
    OWNED char *copy = as_utf8(text, size);

    if (!copy) {
        return fail(problem, "%s is not a text file: save it as UTF-8", origin);
    }
    char *line = copy;
    for (unsigned number = 1; *line; number++) {
        line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
        if (!parse_line(line, schedule, problem)) {
            return fail_within(problem, "%s:%u", origin, number);
        }
        line = next;
    }
    return true;
}

bool schedule_load(const char *path, schedule_t *schedule, problem_t *problem)
{
    size_t size;
    OWNED char *text = file_read(path, MAX_SCHEDULE_BYTES, &size);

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
    if (schedule->transport != UNSET) {
        write_word(out, "transport", true, transport_names[schedule->transport]);
    }
    if (schedule->ucx != UNSET) {
        write_word(out, "ucx", true, ucx_mode_names[schedule->ucx]);
    }
    write_word(out, "launcher", schedule->launcher == LAUNCHER_SRUN, "srun");
    write_word(out, "fiu", schedule->fiu == true, "on");
    write_word(out, "ease", schedule->ease == false, "off");
    write_number(out, "corrupt_exit", schedule->corrupt_exit);
    write_word(out, "timeout", schedule->timeout, text_duration(schedule->timeout).text);
    write_word(out, "hang_timeout", schedule->hang_timeout,
               text_duration(schedule->hang_timeout).text);
    write_quoted(out, "job", schedule->job);
    write_quoted(out, "directory", schedule->directory);
    write_list(out, "launcher_arg", &schedule->launcher_options);
    write_list(out, "arg", &schedule->argv);
    write_list(out, "env", &schedule->environment);
    for (size_t i = 0; i < schedule->spec_count; i++) {
        OWNED char *spec = spec_text(&schedule->specs[i]);
        fprintf(out, "%s\n", spec);
    }
    fclose(out);
    return text;
}

bool schedule_save(const char *path, const schedule_t *schedule, problem_t *problem)
{
    OWNED char *text = schedule_text(schedule);
    return file_write(path, text, strlen(text), problem);
}
