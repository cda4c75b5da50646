#include "runner/sweep/store.h"

#include "runner/base/files.h"
#include "runner/diagnose/result.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { SEARCH_DEPTH = 3 };

/* A line that a kill cut short would spoil the one appended to it. */
static bool drop_cut_line(int log)
{
    off_t end = lseek(log, 0, SEEK_END);
    for (char last; end > 0 && pread(log, &last, 1, end - 1) == 1 && last != '\n';) {
        end--;
    }
    return ftruncate(log, end) == 0;
}

bool store_reopen(store_t *store, const char *directory, problem_t *problem)
{
    OWNED char *path = text_format("%s/" TRIALS_FILE, directory);

    *store = (store_t){.directory = realpath(directory, NULL),
                       .log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    /* A record lock is not inherited, so it goes when this process does. Some
     * cluster file systems have no locks; only a lock that is held counts. */
    if (store->log >= 0 && fcntl(store->log, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EAGAIN || errno == EACCES)) {
        return fail(problem, "another chaos is running the sweep in %s", directory);
    }
    return (store->directory && store->log >= 0 && drop_cut_line(store->log)) ||
           fail(problem, "cannot write %s: %s", path, strerror(errno));
}

bool store_create(store_t *store, const char *parent, const json_t *definition, problem_t *problem)
{
    OWNED char *directory = directory_make_unique(parent, "sweep", problem);
    OWNED char *path = text_format("%s/" SWEEP_FILE, directory ? directory : "");
    OWNED_JSON *document = json_pack("{sisO}", "format", RESULT_FORMAT, "definition", definition);

    *store = (store_t){.log = -1};
    return directory && json_save(path, document, problem) &&
           store_reopen(store, directory, problem);
}

void store_close(store_t *store)
{
    if (store->log >= 0) {
        fdatasync(store->log);
        close(store->log);
    }
    free(store->directory);
}

bool store_append(store_t *store, const json_t *entry, problem_t *problem)
{
    OWNED char *line = json_dumps(entry, JSON_COMPACT | JSON_REAL_PRECISION(6));

    text_append(&line, "\n");
    errno = ENOSPC;
    if (write(store->log, line, strlen(line)) != (ssize_t)strlen(line)) {
        fail(problem, "cannot write %s/" TRIALS_FILE ": %s", store->directory, strerror(errno));
        drop_cut_line(store->log);
        return false;
    }
    /* The write alone outlives any kill; this is for a power cut. */
    if (clock_now() - store->last_sync > 5 * SECOND) {
        fdatasync(store->log);
        store->last_sync = clock_now();
    }
    return true;
}

void store_read_trials(const char *directory, void (*visit)(const json_t *entry, void *context),
                       void *context)
{
    OWNED char *path = text_format("%s/" TRIALS_FILE, directory);
    OWNED char *line = NULL;
    size_t room = 0;
    FILE *log = fopen(path, "re");

    while (log && getline(&line, &room, log) > 0) {
        OWNED_JSON *entry = json_loads(line, 0, NULL);
        if (json_is_object(entry)) {
            visit(entry, context);
        }
    }
    if (log) {
        fclose(log);
    }
}

json_t *store_findings(const char *directory)
{
    OWNED char *folder = text_format("%s/" FINDINGS_DIR, directory);
    OWNED_STRINGS strings_t names = directory_list(folder);
    json_t *findings = json_array();

    for (size_t i = 0; i < names.count; i++) {
        OWNED char *path = text_format("%s/%s", folder, names.items[i]);
        problem_t not_yet_confirmed;
        json_t *finding = json_open(path, FINDING_FILE, &not_yet_confirmed);
        if (finding) {
            put_text(finding, "dir", path);
            json_array_append_new(findings, finding);
        }
    }
    return findings;
}

static void search(const char *path, int depth, strings_t *found)
{
    if (file_exists(path, SWEEP_FILE) || file_exists(path, RESULT_FILE)) {
        OWNED char *absolute = realpath(path, NULL);
        strings_add(found, absolute ? absolute : path);
        return;
    }
    OWNED_STRINGS strings_t names = directory_list(path);
    for (size_t i = 0; i < names.count && depth > 0; i++) {
        OWNED char *child = text_format("%s/%s", path, names.items[i]);
        search(child, depth - 1, found);
    }
}

/* Each name is a kind, a dash, and then the time. */
static int compare_ages(const void *first, const void *second)
{
    const char *a = text_base_name(*(char *const *)first),
               *b = text_base_name(*(char *const *)second);
    return strcmp(a + strcspn(a, "-"), b + strcspn(b, "-"));
}

strings_t store_search(const char *path)
{
    strings_t found = {0};
    search(path, SEARCH_DEPTH, &found);
    sort(found.items, found.count, sizeof(char *), compare_ages);
    return found;
}
