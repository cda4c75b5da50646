#include "runner/model/site.h"

#include <string.h>

/* So that a site with hundreds of callers still has a row that can be read. */
enum { MOST_CALLERS_KEPT = 16 };
enum { MOST_ODD_HITS = 12 };

/* clang-format off */
#define SELF named_count_t
const schema_t named_count_schema = SCHEMA(VALUE(name, 0), VALUE(count, 0));
#undef SELF

#define NAME_FIELD(key, within, kind) {#key, offsetof(SELF, within key), kind, OPTIONAL, NULL, NULL}
#define NAME_FIELDS(within) \
    NAME_FIELD(call, within, FIELD_TEXT), NAME_FIELD(place, within, FIELD_TEXT), \
    NAME_FIELD(function, within, FIELD_TEXT), NAME_FIELD(file, within, FIELD_TEXT), \
    NAME_FIELD(line, within, FIELD_INT32), NAME_FIELD(module, within, FIELD_TEXT), \
    NAME_FIELD(origin, within, FIELD_TEXT), NAME_FIELD(id, within, FIELD_TEXT), \
    NAME_FIELD(identity, within, FIELD_TEXT), \
    NAME_FIELD(origin_file, within, FIELD_TEXT), NAME_FIELD(origin_line, within, FIELD_INT32)

#define SELF site_name_t
const schema_t site_name_schema = SCHEMA(NAME_FIELDS());
#undef SELF

#define SELF site_role_t
static const schema_t role_schema = SCHEMA(
    VALUES(ranks, 0), VALUE(is_root, 0), STRUCTS(hits, named_count_schema, 0), VALUES(ways, 0));
#undef SELF

#define SELF call_site_t
const schema_t call_site_schema = SCHEMA(
    STRUCT(name, site_name_schema, 0), VALUES(ranks, OPTIONAL), VALUE(hits, OPTIONAL),
    VALUES(odd_hits, OPTIONAL), VALUES(callers, OPTIONAL), VALUE(is_choice, OPTIONAL), VALUE(is_wildcard, OPTIONAL),
    VALUE(is_aside, OPTIONAL), VALUE(changes_files, OPTIONAL), VALUE(shares_path, OPTIONAL),
    VALUE(is_outside, OPTIONAL), STRUCTS(roles, role_schema, OPTIONAL), VALUES(fired, OPTIONAL),
    VALUE(was_watched, OPTIONAL), VALUES(watch_limits, OPTIONAL));
#undef SELF

#define SELF match_t
const schema_t match_schema = SCHEMA(
    VALUE(site, 0), VALUE(rank, 0), VALUE(matched, 0), VALUE(hit, 0), VALUES(others, OPTIONAL));
#undef SELF

#define SELF shortfall_t
const schema_t shortfall_schema = SCHEMA(VALUE(site, 0), VALUE(was_watched, 0), VALUES(limits, 0));
#undef SELF

static const char *const watched_names[] = {"", "fully", "partly", "no", NULL};

#define SELF site_row_t
static const schema_t row_schema = SCHEMA(
    NAME_FIELDS(name.), VALUE(ranks, 0), VALUE(hits, 0), VALUES(callers, 0), VALUE(covered, 0),
    VALUES(disturbed, 0), VALUES(missing, 0),
    ENUM(watched, watched_names, OPTIONAL), VALUES(watch_limits, OPTIONAL));
#undef SELF

#define SELF site_coverage_t
const schema_t site_coverage_schema = SCHEMA(
    VALUE(total, 0), VALUE(covered, 0), VALUE(other_matches, 0), VALUE(forced_matches, 0),
    STRUCTS(rows, row_schema, 0));
#undef SELF
/* clang-format on */

static named_count_t *find_count(const named_counts_t *counts, const char *name)
{
    EACH (entry, *counts) {
        if (strcmp(entry->name, name) == 0) {
            return entry;
        }
    }
    return NULL;
}

int64_t count_of(const named_counts_t *counts, const char *name)
{
    const named_count_t *entry = find_count(counts, name);

    return entry ? entry->count : 0;
}

void count_raise(named_counts_t *counts, const char *name, int64_t count)
{
    named_count_t *entry = count > 0 ? find_count(counts, name) : NULL;

    if (entry) {
        entry->count = MAX(entry->count, count);
    } else if (count > 0) {
        *PUSH(*counts) = (named_count_t){g_strdup(name), count};
    }
}

void counts_clear(named_counts_t *counts)
{
    EACH (entry, *counts) {
        g_free(entry->name);
    }
    g_free(counts->items);
    *counts = (named_counts_t){0};
}

void site_name_set(site_name_t *name, const site_name_t *from)
{
    schema_clear(&site_name_schema, name);
    schema_copy(&site_name_schema, name, from);
    schema_fill(&site_name_schema, name);
}

char *site_name_text(const site_name_t *name)
{
    char *text = g_strdup_printf("%s at %s", name->call, name->place);

    if (*name->function) {
        text_append(&text, " (%s)", name->function);
    }
    if (*or_empty(name->origin)) {
        text_append(&text, ", called from %s", name->origin);
    }
    return text;
}

void site_name_append(const site_name_t *name, const char *call, int32_t rank, char **text)
{
    text_append(text, "%s of rank %d", call, rank);
    if (site_is_named(name)) {
        text_append(text, ", at %s", name->place);
    }
    if (site_is_named(name) && !name->line && *name->function) {
        text_append(text, " (%s)", name->function);
    }
    if (*or_empty(name->origin)) {
        text_append(text, ", called from %s", name->origin);
    }
}

/* Ranks mostly come in their order. */
static void add_ranks(ranks_t *ranks, const ranks_t *more)
{
    EACH (rank, *more) {
        size_t at = ranks->count;

        while (at > 0 && ranks->items[at - 1] > *rank) {
            at--;
        }
        if (at == 0 || ranks->items[at - 1] != *rank) {
            PUSH(*ranks);
            memmove(ranks->items + at + 1, ranks->items + at,
                    (ranks->count - 1 - at) * sizeof(*rank));
            ranks->items[at] = *rank;
        }
    }
}

static void add_callers(strings_t *callers, const strings_t *more)
{
    EACH (caller, *more) {
        if (callers->count < MOST_CALLERS_KEPT) {
            strings_add_once(callers, *caller);
        }
    }
}

/* Rank 0 often has work of its own, which its calls do not show. */
static bool are_alike(const site_role_t *a, const site_role_t *b)
{
    bool is_alike = (*a->ranks.items == 0) == (*b->ranks.items == 0) && a->is_root == b->is_root &&
                    a->hits.count == b->hits.count;

    EACH (point, a->hits) {
        is_alike = is_alike && count_of(&b->hits, point->name) == point->count;
    }
    return is_alike;
}

static void add_role(call_site_t *site, const site_role_t *more)
{
    EACH (role, site->roles) {
        if (are_alike(role, more)) {
            add_ranks(&role->ranks, &more->ranks);
            return;
        }
    }
    if (site->roles.count < MOST_ROLES) {
        schema_copy(&role_schema, PUSH(site->roles), more);
    }
}

void call_site_add_odd_hit(call_site_t *site, int64_t hit)
{
    EACH (known, site->odd_hits) {
        if (*known == hit) {
            return;
        }
    }
    if (hit > 0 && site->odd_hits.count < MOST_ODD_HITS) {
        *PUSH(site->odd_hits) = hit;
    }
}

void call_sites_merge(call_sites_t *sites, GHashTable *index, const call_site_t *more)
{
    size_t number = index ? GPOINTER_TO_SIZE(g_hash_table_lookup(index, more->name.id)) : 0;

    for (size_t i = 0; !index && !number && i < sites->count; i++) {
        number = strcmp(sites->items[i].name.id, more->name.id) == 0 ? i + 1 : 0;
    }
    if (!number) {
        schema_copy(&call_site_schema, PUSH(*sites), more);
        if (index) {
            g_hash_table_insert(index, sites->items[sites->count - 1].name.id,
                                GSIZE_TO_POINTER(sites->count));
        }
        return;
    }

    call_site_t *site = &sites->items[number - 1];

    add_ranks(&site->ranks, &more->ranks);
    site->hits = MAX(site->hits, more->hits);
    site->is_choice |= more->is_choice;
    site->is_wildcard |= more->is_wildcard;
    site->is_outside &= more->is_outside;
    site->changes_files |= more->changes_files;
    site->shares_path |= more->shares_path;
    site->was_watched |= more->was_watched;
    EACH (limit, more->watch_limits) {
        strings_add_once(&site->watch_limits, *limit);
    }
    add_callers(&site->callers, &more->callers);
    EACH (hit, more->odd_hits) {
        call_site_add_odd_hit(site, *hit);
    }
    EACH (point, more->fired) {
        strings_add_once(&site->fired, *point);
    }
    EACH (role, more->roles) {
        add_role(site, role);
    }
}

void site_coverage_add(site_coverage_t *coverage, const site_row_t *row)
{
    EACH (known, coverage->rows) {
        if (strcmp(known->name.place, row->name.place) != 0 ||
            strcmp(known->name.call, row->name.call) != 0 ||
            strcmp(known->name.file, row->name.file) != 0) {
            continue;
        }
        coverage->covered -= known->covered && !row->covered;
        known->covered &= row->covered;
        known->hits = MAX(known->hits, row->hits);
        known->watched = MAX(known->watched, row->watched);
        EACH (limit, row->watch_limits) {
            strings_add_once(&known->watch_limits, *limit);
        }
        add_callers(&known->callers, &row->callers);
        EACH (fault, row->disturbed) {
            strings_add_once(&known->disturbed, *fault);
        }
        EACH (fault, row->missing) {
            strings_add_once(&known->missing, *fault);
        }
        return;
    }
    schema_copy(&row_schema, PUSH(coverage->rows), row);
    coverage->total++;
    coverage->covered += row->covered;
}

void site_coverage_merge(site_coverage_t *coverage, const site_coverage_t *more)
{
    coverage->other_matches += more->other_matches;
    coverage->forced_matches += more->forced_matches;
    EACH (row, more->rows) {
        site_coverage_add(coverage, row);
    }
}

static int compare_rows(const void *first, const void *second)
{
    const site_name_t *a = first, *b = second; /* a row starts with its name */
    int by_file = strcmp(*a->file ? a->file : a->module, *b->file ? b->file : b->module);

    return by_file                            ? by_file
           : a->line != b->line               ? COMPARE(a->line, b->line)
           : strcmp(a->function, b->function) ? strcmp(a->function, b->function)
                                              : strcmp(a->id, b->id);
}

void site_coverage_sort(site_coverage_t *coverage)
{
    sort(coverage->rows.items, coverage->rows.count, sizeof(site_row_t), compare_rows);
}
