/* Call sites: the places from which a program or its libraries call MPI, OpenSHMEM or UCP. Each
 * struct owns all that it points to. */
#ifndef CHAOS_MODEL_SITE_H
#define CHAOS_MODEL_SITE_H

#include "runner/base/list.h"
#include "runner/base/schema.h"
#include "runner/base/text.h"

typedef struct {
    char *name;
    int64_t count; /* the most on any one rank */
} named_count_t;

typedef LIST_OF(named_count_t) named_counts_t;

/* 0 for a name that is not listed. */
int64_t count_of(const named_counts_t *counts, const char *name);
void count_raise(named_counts_t *counts, const char *name, int64_t count);
void counts_clear(named_counts_t *counts);

/* A site as reports name it. With an empty id there is none. */
typedef struct {
    char *id; /* MODULE+0xOFFSET, or a line of Python; site= takes it at no cost */
    char *call;
    char *place;                    /* FILE:LINE, or else the id */
    char *function, *module, *file; /* each is empty if it is not known; the last is a whole path */
    int32_t line;
    char *identity; /* its function, and which such call there it is; this outlasts other edits */
    char *origin;   /* the program's own line above it, where it is in a library */
    char *origin_file; /* the whole path of that line; empty if it is not known */
    int32_t origin_line;
} site_name_t;

/* Ranks that do the same at a site. */
typedef struct {
    ranks_t ranks;
    bool is_root;
    named_counts_t hits;   /* by point */
    LIST_OF(int64_t) ways; /* for each chain of callers, the first hit that came by it */
} site_role_t;

enum { MOST_ROLES = 4 };

typedef struct {
    site_name_t name; /* a trial with many faults gives only its id */
    ranks_t ranks;
    int64_t hits; /* the most on any one rank */
    /* Hits after which some rank went another way than before, or took unusually long. */
    LIST_OF(int64_t) odd_hits;
    strings_t callers;
    bool is_choice, is_wildcard, is_aside; /* as in site_note_t */
    bool changes_files;
    bool shares_path;           /* with another rank, and one of them changes it */
    bool is_outside;            /* of --inside */
    LIST_OF(site_role_t) roles; /* at most MOST_ROLES */
    strings_t fired;            /* the points at which a fault did so here */
    bool was_watched;           /* as in site_note_t */
    strings_t watch_limits;     /* that were met here, in words */
} call_site_t;

typedef LIST_OF(call_site_t) call_sites_t;

/* A wildcard's match. Each rank's are in their order. */
typedef struct {
    char *site; /* its id */
    int32_t rank, matched;
    int64_t hit;
    ranks_t others; /* whose messages would have matched too */
} match_t;

/* How much watch_memory saw of a site's memory, from best to worst after the first. */
typedef enum { WATCHED_NOTHING_TO_WATCH, WATCHED_FULLY, WATCHED_PARTLY, WATCHED_NOT } watched_t;

/* A site at which watch_memory met a limit. */
typedef struct {
    char *site; /* its id */
    bool was_watched;
    strings_t limits;
} shortfall_t;

/* What a sweep has done at a site. */
typedef struct {
    site_name_t name;
    char *ranks;
    int64_t hits;
    strings_t callers;
    bool covered;
    strings_t disturbed, missing; /* faults; one that is missing has the reason after it */
    watched_t watched;
    strings_t watch_limits;
} site_row_t;

/* sites.json, and the same of all shards in a summary. */
typedef struct {
    int64_t total, covered;
    int64_t other_matches, forced_matches;
    LIST_OF(site_row_t) rows;
} site_coverage_t;

extern const schema_t named_count_schema, site_name_schema, call_site_schema, match_schema,
    shortfall_schema, site_coverage_schema;

static inline bool site_is_named(const site_name_t *name)
{
    return *or_empty(name->id) != '\0';
}

/* Replaces `name` with a copy. */
void site_name_set(site_name_t *name, const site_name_t *from);

/* MPI_Send at halo.c:18 (exchange), called from main.c:40. The caller frees it. */
char *site_name_text(const site_name_t *name);

/* Adds "MPI_Send of rank 1, at halo.c:18", or as much of that as the name has. */
void site_name_append(const site_name_t *name, const char *call, int32_t rank, char **text);

void call_site_add_odd_hit(call_site_t *site, int64_t hit);

/* Adds what another rank or job did at a site. `index` maps ids to positions, counted from 1; with
 * NULL the list is searched. */
void call_sites_merge(call_sites_t *sites, GHashTable *index, const call_site_t *more);

/* Sites that share a call and a place become one row, which is covered if each of them is. */
void site_coverage_add(site_coverage_t *coverage, const site_row_t *row);
void site_coverage_merge(site_coverage_t *coverage, const site_coverage_t *more);
/* By file, or else module, and then by line. */
void site_coverage_sort(site_coverage_t *coverage);

#endif
