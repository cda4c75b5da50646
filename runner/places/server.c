#include "runner/places/server.h"

#include "protocol/plan.h"
#include "runner/places/call_site.h"
#include "runner/places/decode.h"
#include "runner/places/find.h"
#include "runner/watch/symbols.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool matches_any(char *const *globs, const char *symbol)
{
    g_autofree char *readable = *globs && *symbol == '_' ? symbol_readable(symbol) : NULL;
    bool matches = !*globs;

    for (; *globs && !matches; globs++) {
        matches = g_pattern_match_simple(*globs, readable ? readable : symbol);
    }
    return matches;
}

static void list_functions(const module_t *module, const char *text, code_sites_t *sites)
{
    g_auto(GStrv) globs = g_strsplit(text, ",", -1);

    EACH (function, module->functions) {
        bool is_alias = sites->count && sites->items[sites->count - 1].offset == function->start;

        if (!is_alias && matches_any(globs, function->symbol)) {
            *PUSH(*sites) = (code_site_t){.offset = function->start, .is_entry = true};
        }
    }
}

static void list_windows(const module_t *module, uint64_t address, code_sites_t *sites)
{
    const function_t *function = module_function_at(module, address);
    instructions_t code = function ? decode_function(module, function) : (instructions_t){0};

    EACH (instruction, code) {
        const code_site_t *site = &instruction->site;

        if ((instruction->opens_window || site->is_entry) && site->resume != RESUME_UNKNOWN &&
            *site->name) {
            *PUSH(*sites) = *site;
        }
    }
    g_free(code.items);
}

static void append_line(const char *run_dir, const char *name, const char *line)
{
    g_autofree char *path = g_build_filename(run_dir, name, NULL);
    FILE *file = fopen(path, "ae");

    if (file) {
        fprintf(file, "%s\n", line);
        fclose(file);
    }
}

static void answer(const code_site_t *sites, uint32_t count)
{
    send(STDIN_FILENO, &count, sizeof(count), MSG_NOSIGNAL);
    send(STDIN_FILENO, sites, count * sizeof(*sites), MSG_NOSIGNAL);
}

int places_serve(const char *run_dir)
{
    g_autoptr(GHashTable) modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_close);
    question_t question;

    /* The program must not find a child that it did not start. */
    if (fork() != 0) {
        return 0;
    }
    while (recv(STDIN_FILENO, &question, sizeof(question), MSG_WAITALL) == sizeof(question)) {
        module_t *module = g_hash_table_lookup(modules, question.module);
        code_sites_t sites = {0};

        if (question.kind == ASK_CALL) {
            answer(&(code_site_t){.offset = question.offset},
                   call_site_has_name(question.module, question.offset, question.text));
            continue;
        }
        if (!module) {
            module = module_open(question.module);
            g_hash_table_insert(modules, g_strdup(question.module), module);
            append_line(run_dir, MODULES_FILE, question.module);
        }
        if (question.kind == ASK_PLACE) {
            place_find(module, question.text, &sites);
        } else if (question.kind == ASK_STORES) {
            place_find_stores(module, question.text, &sites);
        } else if (question.kind == ASK_MEMBER) {
            place_find_member(module, question.text, &sites);
        } else if (question.kind == ASK_FUNCTIONS) {
            list_functions(module, question.text, &sites);
        } else {
            list_windows(module, question.offset, &sites);
        }
        EACH (symbol, undecoded_functions) {
            append_line(run_dir, UNDECODED_FILE, *symbol);
        }
        strings_clear(&undecoded_functions);
        answer(sites.items, (uint32_t)sites.count);
        g_free(sites.items);
    }
    return 0;
}
