#include "runner/run/site_notes.h"

#include "protocol/board.h"
#include "protocol/hash.h"
#include "runner/base/files.h"
#include "runner/places/call_site.h"
#include "runner/places/find.h"
#include "runner/run/sharing.h"

#include <string.h>

/* A gap after a call is odd from this length on, and at this many times its site's usual. */
#define ODD_GAP (200 * MICROSECOND)
enum { ODD_GAP_FACTOR = 4 };

#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

/* A schedule this small may be a finding's, whose sites are then written as lines. */
enum { MOST_SPECS_NAMED = 16 };
/* Later ranks mostly have the same, so theirs are named only at a new site. */
enum { RANKS_WITH_NAMED_CALLERS = 8 };

/* One rank's file. The program may have scribbled on it, so nothing in it is trusted. */
typedef struct {
    int32_t rank;
    bool is_control, names_fired;
    char **inside;     /* the globs of --inside, or NULL */
    GHashTable *index; /* of the coverage's sites */
    coverage_t *coverage;
    GHashTable *paths;
    LIST_OF(const module_note_t *) modules;
    call_sites_t sites;
    GHashTable *positions; /* from the offset of a site's note to its position, counted from 1 */
} reading_t;

static const module_note_t *module_of(const reading_t *reading, uint64_t address)
{
    EACH (module, reading->modules) {
        if (address >= (*module)->start && address <= (*module)->end) {
            return *module;
        }
    }
    return NULL;
}

static bool is_inside(const reading_t *reading, uint64_t address)
{
    const module_note_t *module = module_of(reading, address);

    return module && call_site_is_inside(module->path, address - module->bias, reading->inside);
}

static bool is_script_inside(const reading_t *reading, const script_line_t *script)
{
    bool is = false;

    for (char **glob = reading->inside; script->line && glob && *glob; glob++) {
        is = is || g_pattern_match_simple(*glob, script->function) ||
             place_names_file(*glob, script->path);
    }
    return is;
}

static void end_script(script_line_t *script)
{
    END_TEXT(script->path);
    END_TEXT(script->function);
}

static void read_site(reading_t *reading, site_note_t *note, uint32_t offset)
{
    const module_note_t *module = module_of(reading, note->address);
    bool is_script = note->note.size >= sizeof(*note) + sizeof(script_line_t);
    call_site_t *site = PUSH(reading->sites);
    site_role_t *role = reading->is_control ? PUSH(site->roles) : NULL;

    END_TEXT(note->id);
    END_TEXT(note->call);
    site->name = (site_name_t){.id = g_strdup(note->id), .call = g_strdup(note->call)};
    g_hash_table_insert(reading->positions, GUINT_TO_POINTER(offset),
                        GSIZE_TO_POINTER(reading->sites.count));
    for (const site_point_t *own = note->points;
         own < note->points + MAX_SITE_POINTS && own->point && own->point < POINT_FIRST_ADDED;
         own++) {
        if (own->has_fired) {
            strings_add(&site->fired, point_info(own->point)->name);
        }
        if (role) {
            count_raise(&role->hits, point_info(own->point)->name,
                        (int64_t)(own->hits & INT64_MAX));
        }
    }
    site->was_watched = note->was_watched;
    for (watch_limit_t limit = 0; limit < LIMIT_COUNT; limit++) {
        if (note->watch_limits >> limit & 1) {
            strings_add(&site->watch_limits, watch_limit_text(limit));
        }
    }
    if (is_script) {
        end_script(note->script);
        call_site_describe_script(note->script, &site->name);
    } else if (module && (role || (reading->names_fired && site->fired.count)) &&
               !g_hash_table_contains(reading->index, note->id)) {
        call_site_describe(module->path, note->address - module->bias, &site->name);
    }
    if (!role) {
        return;
    }
    *PUSH(site->ranks) = reading->rank;
    *PUSH(role->ranks) = reading->rank;
    role->is_root = note->is_root;
    site->hits = (int64_t)(note->calls & INT64_MAX);
    if (note->longest_gap >= ODD_GAP &&
        note->longest_gap / ODD_GAP_FACTOR >
            (note->gaps - note->longest_gap) / MAX(note->calls, 1)) {
        call_site_add_odd_hit(site, (int64_t)note->before_longest_gap);
    }
    for (size_t i = 1; i < MAX_SUCCESSORS; i++) {
        call_site_add_odd_hit(site, (int64_t)note->successors[i].call);
    }
    site->is_choice = note->is_choice;
    site->is_aside = note->is_aside;
    site->is_wildcard = note->is_wildcard;
    site->is_outside = reading->inside && !is_inside(reading, note->address) &&
                       !(module && module->is_program &&
                         g_strv_contains((const char **)reading->inside, "program"));
}

static call_site_t *site_at(const reading_t *reading, uint32_t offset)
{
    size_t number =
        GPOINTER_TO_SIZE(g_hash_table_lookup(reading->positions, GUINT_TO_POINTER(offset)));

    return number ? &reading->sites.items[number - 1] : NULL;
}

/* The program's own line above the site, or else the function that called it. */
static char *name_caller(const reading_t *reading, const callers_note_t *note)
{
    const module_note_t *module = NULL;
    uint32_t own = 0;
    char id[SITE_ID_SIZE];

    if (note->script.line) {
        site_id_of_script(id, &note->script);
        return g_strdup(id);
    }
    while (own < note->depth &&
           !((module = module_of(reading, note->callers[own])) && module->is_program)) {
        own++;
    }
    /* The outermost frame of all is the program's _start. */
    return own + 1 < note->depth || (own < note->depth && note->depth == MAX_CALLERS)
               ? call_site_place(module->path, note->callers[own] - module->bias)
               : NULL;
}

static void read_callers(reading_t *reading, callers_note_t *note)
{
    call_site_t *site = site_at(reading, note->site);

    if (!site || !reading->is_control ||
        note->depth > (note->note.size - sizeof(*note)) / sizeof(uint64_t)) {
        return;
    }
    end_script(&note->script);
    *PUSH(site->roles.items->ways) = (int64_t)(note->first_call & INT64_MAX);

    bool is_named = reading->rank >= RANKS_WITH_NAMED_CALLERS &&
                    g_hash_table_contains(reading->index, site->name.id);
    g_autofree char *caller = is_named ? NULL : name_caller(reading, note);

    if (caller && strcmp(caller, site->name.id) != 0) {
        strings_add_once(&site->callers, caller);
    }
    site->is_outside = site->is_outside && !is_script_inside(reading, &note->script);
    for (uint32_t i = 0; site->is_outside && i < note->depth; i++) {
        site->is_outside = !is_inside(reading, note->callers[i]);
    }
}

static void read_match(const reading_t *reading, const match_note_t *note)
{
    const call_site_t *site = site_at(reading, note->site);

    if (!site || note->matched < 0 || note->matched >= MAX_RANKS || note->hit == 0 ||
        note->hit > INT64_MAX) {
        return;
    }

    match_t *match = PUSH(reading->coverage->matches);

    *match =
        (match_t){g_strdup(site->name.id), reading->rank, note->matched, (int64_t)note->hit, {0}};
    for (uint32_t i = 0; i < MIN(note->other_count, MAX_OTHER_SENDERS); i++) {
        *PUSH(match->others) = note->others[i] & (MAX_RANKS - 1);
    }
}

static void read_path(const reading_t *reading, const path_note_t *note)
{
    call_site_t *site = site_at(reading, note->site);

    if (site) {
        site->changes_files |= note->changes != 0;
        sharing_add(reading->paths, note->path, reading->rank, site->name.id, note->changes);
    }
}

static void read_notes(reading_t *reading, char *data, size_t size)
{
    static const size_t least_sizes[] = {[NOTE_MODULE] = sizeof(module_note_t) + 1,
                                         [NOTE_SITE] = sizeof(site_note_t),
                                         [NOTE_CALLERS] = sizeof(callers_note_t),
                                         [NOTE_MATCH] = sizeof(match_note_t),
                                         [NOTE_PATH] = sizeof(path_note_t) + 1};

    for (size_t at = sizeof(sites_head_t); at + sizeof(note_t) <= size;) {
        note_t *note = (note_t *)(data + at);

        if (note->kind == NOTE_END || note->kind >= G_N_ELEMENTS(least_sizes) ||
            note->size % sizeof(uint64_t) || note->size < least_sizes[note->kind] ||
            note->size > size - at) {
            reading->coverage->lacks_sites |= note->kind != NOTE_END;
            return;
        }
        if (note->kind == NOTE_MODULE || note->kind == NOTE_PATH) {
            data[at + note->size - 1] = '\0';
        }
        if (note->kind == NOTE_PATH) {
            read_path(reading, (const path_note_t *)note);
        } else if (note->kind == NOTE_MODULE) {
            *PUSH(reading->modules) = (const module_note_t *)note;
        } else if (note->kind == NOTE_SITE) {
            read_site(reading, (site_note_t *)note, (uint32_t)at);
        } else if (note->kind == NOTE_CALLERS) {
            read_callers(reading, (callers_note_t *)note);
        } else {
            read_match(reading, (const match_note_t *)note);
        }
        at += note->size;
    }
}

static void read_rank(reading_t reading, const char *path)
{
    size_t size = 0;
    g_autofree char *data = file_read(path, MAX_SITES_BYTES, &size);
    const sites_head_t *head = data && size >= sizeof(*head) ? (const sites_head_t *)data : NULL;
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    coverage_t *coverage = reading.coverage;

    coverage->lacks_sites |= !head || head->is_cut;
    if (!head) {
        return;
    }
    coverage->order = (int64_t)(hash_mix((uint64_t)coverage->order, head->order) >> 1);
    reading.positions = positions;
    read_notes(&reading, data, size);
    EACH (site, reading.sites) {
        schema_fill(&call_site_schema, site);
        if (reading.is_control || site->fired.count) {
            call_sites_merge(&coverage->sites, reading.index, site);
        }
        schema_clear(&call_site_schema, site);
    }
    g_free(reading.sites.items);
    g_free(reading.modules.items);
}

void site_notes_read(const scene_t *scene, coverage_t *coverage)
{
    g_auto(GStrv) inside =
        scene->schedule->inside ? g_strsplit(scene->schedule->inside, ",", -1) : NULL;
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) paths = sharing_create();

    for (int32_t rank = 0; rank < scene->np; rank++) {
        pid_t pid = scene->ranks[rank]->rank.head.pid;
        g_autofree char *path =
            g_strdup_printf("%s/" SITES_PREFIX "%d.%d", scene->run_dir, rank, pid);

        if (pid > 0) {
            read_rank((reading_t){rank, scene->schedule->spec_count == 0,
                                  scene->schedule->spec_count <= MOST_SPECS_NAMED, inside, index,
                                  coverage, paths, .positions = NULL},
                      path);
        }
    }
    sharing_mark(paths, scene->schedule->directory, coverage);
}
