#include "runner/compare/reader.h"

#include <string.h>

#define UCX_LOG "^\\[\\d+\\.\\d+\\] \\[.*\\sUCX\\s+[A-Z]+\\s"

static bool is_log_line(reader_t *reader)
{
    if (*reader->line != '[' || !strstr(reader->line, "UCX")) {
        return false;
    }
    if (!reader->ucx_log) {
        reader->ucx_log = g_regex_new(UCX_LOG, G_REGEX_RAW, 0, NULL);
    }
    return g_regex_match(reader->ucx_log, reader->line, 0, NULL);
}

static span_t masked(reader_t *reader)
{
    g_free(reader->visible);
    reader->visible = g_utf8_make_valid(reader->line, -1);
    for (unsigned i = 0; i < reader->masks->len; i++) {
        char *next =
            g_regex_replace_literal(reader->masks->pdata[i], reader->visible, -1, 0, "", 0, NULL);

        if (next) {
            g_free(reader->visible);
            reader->visible = next;
        }
    }
    return (span_t){reader->visible, reader->visible + strlen(reader->visible)};
}

bool reader_next(reader_t *reader, span_t *line)
{
    for (ssize_t length; (length = getline(&reader->line, &reader->room, reader->in)) > 0;) {
        if (reader->line[length - 1] == '\n') {
            reader->line[--length] = '\0';
        }
        if (is_log_line(reader)) {
            reader->log_lines++;
            continue;
        }
        *line = reader->masks && reader->masks->len ? masked(reader)
                                                    : (span_t){reader->line, reader->line + length};

        span_t rest = *line, word;
        if (span_next_word(&rest, &word)) {
            return true;
        }
    }
    return false;
}

void reader_clear(reader_t *reader)
{
    g_clear_pointer(&reader->ucx_log, g_regex_unref);
    g_free(reader->line);
    g_free(reader->visible);
}
