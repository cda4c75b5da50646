#include "runner/run/sharing.h"

#include "protocol/hosts.h"

/* Two ranks are enough to tell whether another than a given one is among them. */
typedef struct {
    int32_t first, second; /* plus one */
} users_t;

typedef struct {
    users_t all, changing;
    strings_t sites;
    bool is_shared;
} path_t;

static void path_free(void *path)
{
    strings_clear(&((path_t *)path)->sites);
    g_free(path);
}

GHashTable *sharing_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, path_free);
}

static void add_user(users_t *users, int32_t rank)
{
    *(!users->first || users->first == rank + 1 ? &users->first : &users->second) = rank + 1;
}

static bool differ(users_t a, users_t b)
{
    return a.first && b.first && (a.second || b.second || a.first != b.first);
}

void sharing_add(GHashTable *paths, const char *path, int32_t rank, const char *site, bool changes)
{
    path_t *known = g_hash_table_lookup(paths, path);

    if (!known) {
        g_hash_table_insert(paths, g_strdup(path), known = g_new0(path_t, 1));
    }
    add_user(&known->all, rank);
    if (changes) {
        add_user(&known->changing, rank);
    }
    strings_add_once(&known->sites, site);
}

/* A file needs the folders above it, and whoever lists a folder sees what is directly in it. */
static void find_shared(void *name, void *value, void *paths)
{
    g_autofree char *folder = g_strdup(name);
    path_t *path = value;
    bool is_parent = true;

    path->is_shared |= differ(path->changing, path->all);
    for (char *end; (end = strrchr(folder, '/')); is_parent = false) {
        *end = '\0';

        path_t *above = g_hash_table_lookup(paths, folder);
        if (above && (differ(above->changing, path->all) ||
                      (is_parent && differ(path->changing, above->all)))) {
            above->is_shared = path->is_shared = true;
        }
    }
}

void sharing_mark(GHashTable *paths, const char *work_dir, coverage_t *coverage)
{
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    const char *name;
    const path_t *path;

    g_hash_table_foreach(paths, find_shared, paths);
    g_hash_table_iter_init(&each, paths);
    while (g_hash_table_iter_next(&each, (void **)&name, (void **)&path)) {
        for (size_t i = 0; path->is_shared && i < path->sites.count; i++) {
            g_hash_table_add(shared, path->sites.items[i]);
        }
        if (path->is_shared && path_is_host_local(name, work_dir)) {
            count_raise(&coverage->points, point_info(POINT_HOST_QUERY)->name, 1);
        }
    }
    EACH (site, coverage->sites) {
        site->shares_path = g_hash_table_contains(shared, site->name.id);
    }
}
