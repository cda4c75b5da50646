#include "runner/places/find.h"

#include "runner/base/nearest.h"
#include "runner/places/decode.h"
#include "runner/watch/symbols.h"

#include <dwarf.h>
#include <string.h>

/* A line with no code stands for the next that has some, as in gdb. */
enum { MOST_LINES_AHEAD = 20, SUGGESTIONS = 3 };

typedef struct {
    char name[POINT_NAME_SIZE]; /* of the function or the file */
    uint64_t offset;
    int line;
    bool has_offset, is_return;
} place_t;

static place_t place_parse(const char *text)
{
    place_t place = {0};

    g_strlcpy(place.name, text, sizeof(place.name));

    char *colon = strrchr(place.name, ':'), *plus = strrchr(place.name, '+');
    if (colon && (colon == place.name || colon[-1] != ':') &&
        (g_ascii_isdigit(colon[1]) || g_ascii_strcasecmp(colon, ":return") == 0)) {
        place.line = (int)g_ascii_strtoll(colon + 1, NULL, 10);
        place.is_return = !g_ascii_isdigit(colon[1]);
        *colon = '\0';
    } else if (plus && g_ascii_isdigit(plus[1])) {
        place.offset = g_ascii_strtoull(plus + 1, NULL, plus[2] == 'x' ? 16 : 10);
        place.has_offset = true;
        *plus = '\0';
    }
    return place;
}

static void add_site(code_sites_t *sites, const code_site_t *site)
{
    EACH (known, *sites) {
        if (known->offset == site->offset) {
            return;
        }
    }
    if (site->resume != RESUME_UNKNOWN) {
        *PUSH(*sites) = *site;
    }
}

/* Only at the start of an instruction. */
static void add_address(const module_t *module, uint64_t address, code_sites_t *sites)
{
    const function_t *function = module_function_at(module, address);
    instructions_t code = function ? decode_function(module, function) : (instructions_t){0};

    EACH (instruction, code) {
        if (instruction->site.offset == address) {
            add_site(sites, &instruction->site);
        }
    }
    g_free(code.items);
}

static void add_returns(const module_t *module, const function_t *function, code_sites_t *sites)
{
    instructions_t code = decode_function(module, function);

    EACH (instruction, code) {
        if (instruction->leaves) {
            instruction->site.is_entry = false;
            add_site(sites, &instruction->site);
        }
    }
    g_free(code.items);
}

/* A C++ or Fortran name may leave out its scopes and its template arguments. */
static bool is_called(const char *symbol, const char *name)
{
    const char *last = g_strrstr(name, "::") ? g_strrstr(name, "::") + 2 : name;
    g_autofree char *word = g_strndup(last, strcspn(last, "<"));

    if (!strstr(symbol, word) || strstr(symbol, ".cold") || strstr(symbol, ".part")) {
        return false;
    }

    g_autofree char *readable = symbol_readable(symbol);
    g_autofree char *plain = g_regex_match_simple("<", name, 0, 0) ? g_strdup(readable) : NULL;
    if (!plain) {
        g_auto(GStrv) parts = g_regex_split_simple("<(?:[^<>]++|(?R))*>", readable, 0, 0);

        plain = g_strjoinv("", parts);
    }

    g_autofree char *scoped = g_strconcat("::", name, NULL),
                    *fortran = g_strconcat(name, "_", NULL);
    return strcmp(plain, name) == 0 || g_str_has_suffix(plain, scoped) ||
           strcmp(symbol, fortran) == 0;
}

typedef struct {
    const module_t *module;
    const place_t *place;
    code_sites_t *sites;
    int (*take_instance)(Dwarf_Die *instance, void *context);
} search_t;

static int add_instance(Dwarf_Die *instance, void *context)
{
    const search_t *search = context;
    Dwarf_Addr entry = 0, base, start, end, last = 0;
    bool has_entry = dwarf_entrypc(instance, &entry) == 0;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(instance, at, &base, &start, &end)) > 0;) {
        entry = has_entry || (entry && entry < start) ? entry : start;
        last = MAX(last, end);
    }

    size_t before = search->sites->count;
    add_address(search->module, search->place->is_return ? last : entry, search->sites);
    if (search->sites->count > before) {
        search->sites->items[before].is_entry = false;
    }
    return DWARF_CB_OK;
}

static int visit_function(Dwarf_Die *function, void *context)
{
    const search_t *search = context;
    const char *name = dwarf_diename(function), *wanted = search->place->name;

    wanted = g_strrstr(wanted, "::") ? g_strrstr(wanted, "::") + 2 : wanted;
    if (name && strcmp(name, wanted) == 0 && dwarf_func_inline(function)) {
        dwarf_func_inline_instances(function, search->take_instance, context);
    }
    return DWARF_CB_OK;
}

static bool is_file(const char *path, const char *name)
{
    size_t length = strlen(or_empty(path)), wanted = strlen(name);

    return path && g_str_has_suffix(path, name) &&
           (length == wanted || path[length - wanted - 1] == '/');
}

/* The first statement of the line in each function and inlined copy. With no `sites`, it only
 * lowers `*line` to the first that has code. */
static void scan_lines(const search_t *search, Dwarf_Die *unit, int *line)
{
    g_autoptr(GHashTable) scopes_seen = g_hash_table_new(NULL, NULL);
    Dwarf_Lines *lines;
    size_t count = 0;

    dwarf_getsrclines(unit, &lines, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i);
        bool is_statement = false;
        Dwarf_Addr address;
        int number;

        dwarf_lineno(row, &number);
        dwarf_linebeginstatement(row, &is_statement);
        if (number < search->place->line || number > *line || !is_statement ||
            dwarf_lineaddr(row, &address) != 0 ||
            !is_file(dwarf_linesrc(row, NULL, NULL), search->place->name)) {
            continue;
        }
        *line = number;

        g_autofree Dwarf_Die *scopes = NULL;
        int depth = search->sites ? dwarf_getscopes(unit, address, &scopes) : 0, at = 0;
        while (at + 1 < depth && dwarf_tag(&scopes[at]) == DW_TAG_lexical_block) {
            at++;
        }
        if (depth > 0 && g_hash_table_add(scopes_seen, scopes[at].addr)) {
            add_address(search->module, address, search->sites);
        }
    }
}

#define EACH_UNIT(unit, module)                                                                    \
    for (Dwarf_Die *unit = NULL;                                                                   \
         (module)->dwfl && (unit = dwfl_module_nextcu((module)->dwfl, unit, &(Dwarf_Addr){0}));)

bool place_names_frame(const char *text, const frame_t *frame)
{
    place_t place = place_parse(text);

    return place.line
               ? place.line == frame->line && is_file(frame->file, place.name)
               : !place.is_return && !place.has_offset && is_called(frame->function, place.name);
}

bool place_names_file(const char *glob, const char *path)
{
    g_autofree char *in_any_folder = g_strconcat("*/", glob, NULL);

    return g_pattern_match_simple(strchr(glob, '/') ? in_any_folder : glob,
                                  strchr(glob, '/') ? path : text_base_name(path));
}

void place_find(const module_t *module, const char *text, code_sites_t *sites)
{
    place_t place = place_parse(text);
    search_t search = {module, &place, sites, add_instance};
    int line = place.line + MOST_LINES_AHEAD;

    if (place.line) {
        EACH_UNIT(unit, module)
        {
            scan_lines(&(search_t){module, &place, NULL, NULL}, unit, &line);
        }
        EACH_UNIT(unit, module)
        {
            scan_lines(&search, unit, &line);
        }
        return;
    }
    EACH (function, module->functions) {
        if (strcmp(function->symbol, place.name) != 0 && !is_called(function->symbol, place.name)) {
            continue;
        }
        if (place.is_return) {
            add_returns(module, function, sites);
        } else if (place.offset < function->size) {
            add_address(module, function->start + place.offset, sites);
        }
    }
    EACH_UNIT(unit, module)
    {
        if (!place.has_offset) {
            dwarf_getfuncs(unit, visit_function, &search, 0);
        }
    }
}

static int add_stores(Dwarf_Die *instance, void *context)
{
    const search_t *search = context;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(instance, at, &base, &start, &end)) > 0;) {
        const function_t *around = module_function_at(search->module, start);
        instructions_t code =
            around && end > start
                ? decode_function(search->module, &(function_t){around->symbol, start, end - start})
                : (instructions_t){0};

        EACH (instruction, code) {
            if (instruction->stores_pointer) {
                add_site(search->sites, &instruction->site);
            }
        }
        g_free(code.items);
    }
    return DWARF_CB_OK;
}

void place_find_stores(const module_t *module, const char *function, code_sites_t *sites)
{
    place_t place = place_parse(function);

    EACH_UNIT(unit, module)
    {
        dwarf_getfuncs(unit, visit_function, &(search_t){module, &place, sites, add_stores}, 0);
    }
}

static bool find_child(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *child)
{
    for (int status = dwarf_child(parent, child); status == 0;
         status = dwarf_siblingof(child, child)) {
        if (dwarf_tag(child) == tag && g_strcmp0(dwarf_diename(child), name) == 0) {
            return true;
        }
    }
    return false;
}

void place_find_member(const module_t *module, const char *member, code_sites_t *sites)
{
    g_auto(GStrv) names = g_strsplit(member, ".", 2);
    Dwarf_Die type, field;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;

    EACH_UNIT(unit, module)
    {
        if (find_child(unit, DW_TAG_structure_type, names[0], &type) &&
            find_child(&type, DW_TAG_member, names[1], &field) &&
            dwarf_formudata(dwarf_attr(&field, DW_AT_data_member_location, &attribute), &offset) ==
                0) {
            PUSH(*sites)->offset = offset;
            return;
        }
    }
}

static void list_names(const module_t *module, bool of_files, GHashTable *names)
{
    for (size_t i = 0; !of_files && i < module->functions.count; i++) {
        g_hash_table_add(names, symbol_readable(module->functions.items[i].symbol));
    }
    EACH_UNIT(unit, module)
    {
        Dwarf_Files *files;
        size_t count = 0;

        for (size_t i = 0; of_files && dwarf_getsrcfiles(unit, &files, &count) == 0 && i < count;
             i++) {
            g_hash_table_add(names, g_strdup(text_base_name(dwarf_filesrc(files, i, NULL, NULL))));
        }
    }
}

char *place_explain(const char *text, char *const *modules)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    place_t place = place_parse(text);
    const char *name = place.line ? text_base_name(place.name) : place.name;
    char *why = g_strdup_printf("the place %s is not in the program or its libraries: ", text);

    for (char *const *path = modules; *path; path++) {
        g_autoptr(module_t) module = module_open(*path);

        list_names(module, place.line, names);
    }
    if (g_hash_table_contains(names, name)) {
        text_append(&why, "%s has no %s there; after a rebuild, that place may be gone", name,
                    place.line ? "code" : "instruction");
        return why;
    }
    text_append(&why,
                place.line
                    ? "no file of that name has line tables, which -g gives"
                    : "no function has that name (a static or inlined one needs symbols, or -g)");
    for (int i = 0; i < SUGGESTIONS && g_hash_table_size(names); i++) {
        g_autofree char **all = (char **)g_hash_table_get_keys_as_array(names, NULL);
        nearest_t nearest = {.word = name};

        for (char **each = all; *each; each++) {
            nearest_consider(&nearest, *each);
        }
        text_append(&why, "%s%s", i ? ", " : "; did you mean ", nearest.best);
        g_hash_table_remove(names, nearest.best);
    }
    return why;
}
