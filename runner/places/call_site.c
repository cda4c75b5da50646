#include "runner/places/call_site.h"

#include "runner/places/decode.h"
#include "runner/places/find.h"
#include "runner/watch/symbols.h"

#include <stdlib.h>
#include <string.h>

/* Innermost first. There is at least one. */
static frames_t frames_at(const module_t *module, uint64_t offset)
{
    frames_t frames = {0};

    symbols_add_frames(module->dwfl ? module->session : NULL, offset - 1, &frames);
    return frames;
}

/* Past the inline functions of a library's headers. */
static const frame_t *own_frame(const frames_t *frames)
{
    size_t index = 0;

    while (index + 1 < frames->count && frames->items[index].is_system) {
        index++;
    }
    return &frames->items[index];
}

static const char *function_of(const frame_t *frame)
{
    return strcmp(frame->function, "??") == 0 ? "" : frame->function;
}

/* What it calls, or the slot through which it does; 0 if it is no such call. */
static uint64_t callee_of(const code_site_t *code)
{
    int32_t displacement;

    if (code->resume != RESUME_CALL_INDIRECT || !code->displacement_at) {
        return code->resume == RESUME_CALL ? code->target : 0;
    }
    memcpy(&displacement, code->bytes + code->displacement_at, sizeof(displacement));
    return code->offset + code->length + (uint64_t)(int64_t)displacement;
}

/* How many lines of its function make the same call before it. With no lines, addresses count. */
static unsigned count_earlier_calls(const module_t *module, uint64_t offset, const frame_t *own)
{
    const function_t *function = module_function_at(module, offset - 1);
    instructions_t code = function ? decode_function(module, function) : (instructions_t){0};
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    uint64_t callee = 0;

    EACH (instruction, code) {
        callee = instruction->site.offset + instruction->site.length == offset
                     ? callee_of(&instruction->site)
                     : callee;
    }
    EACH (instruction, code) {
        uint64_t end = instruction->site.offset + instruction->site.length;

        if (!callee || callee_of(&instruction->site) != callee || end == offset) {
            continue;
        }

        /* Each look-up reads the module's whole symbol table, and without lines it tells nothing
         * new. */
        if (!own->line) {
            if (end < offset) {
                g_hash_table_add(earlier, GSIZE_TO_POINTER(end));
            }
            continue;
        }

        OWNED_FRAMES frames_t frames = frames_at(module, end);
        const frame_t *other = own_frame(&frames);

        if (strcmp(other->function, own->function) == 0 && other->line < own->line) {
            g_hash_table_add(earlier, GSIZE_TO_POINTER((uint64_t)other->line));
        }
    }
    g_free(code.items);
    strings_clear(&undecoded_functions);
    return g_hash_table_size(earlier);
}

static void replace_name(site_name_t *name, site_name_t fresh)
{
    fresh.call = g_steal_pointer(&name->call);
    fresh.origin = g_steal_pointer(&name->origin);
    fresh.origin_file = g_steal_pointer(&name->origin_file);
    fresh.origin_line = name->origin_line;
    schema_clear(&site_name_schema, name);
    *name = fresh;
    schema_fill(&site_name_schema, name);
}

void call_site_describe(const char *loaded_as, uint64_t offset, site_name_t *name)
{
    g_autofree char *real = realpath(loaded_as, NULL);
    const char *path = real ? real : loaded_as;
    const module_t *module = module_cached(path);
    OWNED_FRAMES frames_t frames = frames_at(module, offset);
    const frame_t *own = own_frame(&frames);
    const char *function = function_of(own);
    unsigned earlier = *function ? count_earlier_calls(module, offset, own) : 0;
    g_autofree char *which = earlier ? g_strdup_printf(", call %u", earlier + 1) : NULL;
    char id[SITE_ID_SIZE];

    site_id_of_code(id, path, offset);
    replace_name(
        name,
        (site_name_t){.id = g_strdup(id),
                      .place = g_strdup(own->line ? own->location : id),
                      .function = g_strdup(function),
                      .module = g_strdup(text_base_name(path)),
                      .file = g_strdup(own->file),
                      .line = own->line,
                      .identity =
                          *function ? g_strdup_printf("%s (%s%s)", function,
                                                      text_base_name(own->line ? own->file : path),
                                                      or_empty(which))
                                    : g_strdup(id)});
}

void call_site_describe_script(const script_line_t *script, site_name_t *name)
{
    char id[SITE_ID_SIZE];

    site_id_of_script(id, script);
    replace_name(name,
                 (site_name_t){.id = g_strdup(id),
                               .place = g_strdup(id),
                               .function = g_strdup(script->function),
                               .file = g_strdup(script->path),
                               .line = script->line,
                               .identity = g_strdup_printf("%s (%s, its line %d)", script->function,
                                                           text_base_name(script->path),
                                                           script->line - script->first_line + 1)});
}

char *call_site_place(const char *path, uint64_t offset)
{
    OWNED_FRAMES frames_t frames = frames_at(module_cached(path), offset);
    const frame_t *own = own_frame(&frames);
    char id[SITE_ID_SIZE];

    site_id_of_code(id, path, offset);
    return g_strdup(own->line ? own->location : *function_of(own) ? own->function : id);
}

bool call_site_has_name(const char *path, uint64_t offset, const char *name)
{
    OWNED_FRAMES frames_t frames = frames_at(module_cached(path), offset);
    bool has = false;

    EACH (frame, frames) {
        has = has || place_names_frame(name, frame);
    }
    return has;
}

bool call_site_is_inside(const char *path, uint64_t offset, char *const *globs)
{
    OWNED_FRAMES frames_t frames = frames_at(module_cached(path), offset);

    for (; *globs; globs++) {
        EACH (frame, frames) {
            if (g_pattern_match_simple(*globs, frame->function) ||
                g_pattern_match_simple(*globs, text_base_name(path)) ||
                (frame->line && place_names_file(*globs, frame->file))) {
                return true;
            }
        }
    }
    return false;
}
