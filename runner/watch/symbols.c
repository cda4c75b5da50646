#include "runner/watch/symbols.h"

#include <dwarf.h>
#include <libiberty/demangle.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *file, *module, *directory; /* the last is where it was compiled */
    int line;
} place_t;

char *symbol_readable(const char *symbol)
{
    /* The compiler's clones, such as f.part.0, are the function itself. */
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, ".@"));
    char *demangled = cplus_demangle_v3(name, DMGL_ANSI);
    const char *procedure = g_str_has_prefix(name, "__") ? strstr(name + 2, "_MOD_") : NULL;

    return demangled   ? demangled
           : procedure ? g_strdup_printf("%.*s::%s", (int)(procedure - name - 2), name + 2,
                                         procedure + strlen("_MOD_"))
                       : g_steal_pointer(&name);
}

static void add_frame(frames_t *frames, const char *symbol, place_t place)
{
    const char *file = or_empty(place.file);

    *PUSH(*frames) = (frame_t){
        .function = symbol ? symbol_readable(symbol) : g_strdup("??"),
        .location = *file ? g_strdup_printf("%s:%d", text_base_name(file), place.line)
                          : g_strdup(place.module),
        .module = g_strdup(place.module),
        .is_system = g_str_has_prefix(file, "/usr/include/") || strstr(file, "/include/c++/") ||
                     strstr(file, "/include/boost/") || strstr(file, "/ompi/mpi/cxx/") ||
                     strcmp(text_base_name(file), "chaos.h") == 0,
        .file = *file && g_path_is_absolute(or_empty(place.directory))
                    ? g_canonicalize_filename(file, place.directory)
                    : g_strdup(file),
        .line = *file ? place.line : 0};
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;

    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

static const char *symbol_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

    return symbol && (g_str_has_prefix(symbol, "_Z") || strstr(symbol, "_MOD_"))
               ? symbol
               : dwarf_diename(function);
}

static bool is_fortran(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

/* Adds a frame for each inlined call, and moves `place` outward. Returns the name that Fortran has
 * for the function around them, whose symbol is MAIN__ or ends in an underscore; else NULL. */
static const char *add_inlined(frames_t *frames, Dwarf_Die *unit, Dwarf_Addr address,
                               place_t *place)
{
    g_autofree Dwarf_Die *innermost = NULL;
    g_autofree Dwarf_Die *scopes = NULL;
    Dwarf_Files *files;

    if (dwarf_getscopes(unit, address, &innermost) <= 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return NULL;
    }

    int count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
            add_frame(frames, symbol_of(&scopes[i]), *place);
            place->file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
            place->line = (int)number_of(&scopes[i], DW_AT_call_line);
        } else if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram) {
            return is_fortran(unit) ? symbol_of(&scopes[i]) : NULL;
        }
    }
    return NULL;
}

static void look_up(frames_t *frames, Dwfl_Module *module, Dwarf_Addr address, const char *name)
{
    Dwarf_Addr bias;
    GElf_Off offset;
    GElf_Sym unused;
    place_t place = {.module = name};
    Dwfl_Line *source = dwfl_module_getsrc(module, address);
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);

    place.file = source ? dwfl_lineinfo(source, NULL, &place.line, NULL, NULL, NULL) : NULL;

    place.directory = source ? dwfl_line_comp_dir(source) : NULL;
    const char *symbol =
        unit && place.file ? add_inlined(frames, unit, address - bias, &place) : NULL;
    symbol =
        symbol ? symbol : dwfl_module_addrinfo(module, address, &offset, &unused, NULL, NULL, NULL);
    g_autofree char *function = symbol ? symbol_readable(symbol) : NULL;
    /* A function that the compiler has split looks inlined into itself. */
    if (!function || frames->count == 0 ||
        strcmp(function, frames->items[frames->count - 1].function) != 0) {
        add_frame(frames, symbol, place);
    }
}

/* The time tells a program from its rebuilt self. */
static char *key_of(const char *path, Dwarf_Addr offset)
{
    struct stat status = {0};

    (void)stat(path, &status);
    return g_strdup_printf("%s+%" G_GINT64_MODIFIER "x %jd.%ld", path, offset,
                           (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

void symbols_add_frames(Dwfl *process, Dwarf_Addr address, frames_t *frames)
{
    static GHashTable *symbols;
    Dwarf_Addr start = 0;
    Dwfl_Module *module = process ? dwfl_addrmodule(process, address) : NULL;
    const char *path =
        module ? dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL) : NULL;

    if (!path) {
        add_frame(frames, NULL, (place_t){.module = "??"});
        return;
    }

    symbols = symbols ? symbols : g_hash_table_new(g_str_hash, g_str_equal);

    g_autofree char *key = key_of(path, address - start);
    frames_t *known = g_hash_table_lookup(symbols, key);
    if (!known) {
        known = g_new0(frames_t, 1);
        look_up(known, module, address, text_base_name(path));
        g_hash_table_insert(symbols, g_steal_pointer(&key), known);
    }
    EACH (frame, *known) {
        frames_add(frames, frame);
    }
}
