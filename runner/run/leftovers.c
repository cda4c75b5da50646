#include "runner/run/leftovers.h"

#include "protocol/plan.h"
#include "runner/base/files.h"
#include "runner/places/call_site.h"

enum { MOST_BYTES = 16 << 20, MOST_SHOWN = 8 };
enum { COUNT, SORT, CALL, OFFSET, MODULE, WORDS };

static char **read_lines(const char *run_dir, const char *name)
{
    g_autofree char *path = g_build_filename(run_dir, name, NULL),
                    *text = file_read(path, MOST_BYTES, NULL);

    return g_strsplit(or_empty(text), "\n", -1);
}

void leftovers_add(const char *run_dir, result_t *result)
{
    g_auto(GStrv) left = read_lines(run_dir, LEFT_FILE), notes = read_lines(run_dir, NOTES_FILE);
    named_counts_t makers = {0};

    for (char **line = left; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", WORDS);

        if (g_strv_length(words) == WORDS) {
            g_autofree char *place =
                call_site_place(words[MODULE], g_ascii_strtoull(words[OFFSET], NULL, 10));
            g_autofree char *maker =
                g_strdup_printf("%s of %s at %s", words[SORT], words[CALL], place);

            count_raise(&makers, maker, g_ascii_strtoll(words[COUNT], NULL, 10));
        }
    }
    for (size_t i = 0; i < makers.count && i < MOST_SHOWN; i++) {
        strings_add_format(&result->listed, "never freed: %s (%lld on one rank)",
                           makers.items[i].name, (long long)makers.items[i].count);
    }
    if (makers.count > MOST_SHOWN) {
        strings_add_format(&result->listed, "never freed: the objects of %zu more sites",
                           makers.count - MOST_SHOWN);
    }
    for (char **line = notes; *line && **line; line++) {
        strings_add_once(&result->listed, *line);
    }
    counts_clear(&makers);
}
