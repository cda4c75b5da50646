#include "runner/sweep/store.h"

#include "protocol/board.h"
#include "runner/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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
    g_autofree char *path = g_strdup_printf("%s/" TRIALS_FILE, directory);

    *store = (store_t){.directory = realpath(directory, NULL),
                       .log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    /* This kind of lock lasts while other descriptors of the file are closed. Some cluster file
     * systems have no locks; only a lock that is held counts. */
    if (store->log >= 0 &&
        fcntl(store->log, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EAGAIN || errno == EACCES)) {
        return fail(problem, "another chaos is running the sweep in %s", directory);
    }

    g_autofree char *outcome = g_build_filename(directory, OUTCOME_FILE, NULL);
    unlink(outcome);
    return (store->directory && store->log >= 0 && drop_cut_line(store->log)) ||
           fail(problem, "cannot write %s: %s", path, strerror(errno));
}

bool store_create(store_t *store, const char *parent, const definition_t *definition,
                  problem_t *problem)
{
    g_autofree char *directory = directory_make_unique(parent, "sweep", problem);

    *store = (store_t){.log = -1};
    return directory &&
           schema_save(directory, SWEEP_FILE, &sweep_header_schema,
                       &(sweep_header_t){*definition, true}, problem) &&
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

bool store_append(store_t *store, const trial_entry_t *entry, problem_t *problem)
{
    g_autofree char *line = schema_write(&trial_entry_schema, entry, STYLE_LINE);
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

size_t store_read_trials(const char *directory,
                         void (*visit)(const trial_entry_t *entry, void *context), void *context)
{
    g_autofree char *path = g_build_filename(directory, TRIALS_FILE, NULL);
    g_autofree char *line = NULL;
    size_t room = 0, damaged = 0;
    FILE *log = fopen(path, "re");

    for (ssize_t length;
         log && (length = getline(&line, &room, log)) > 0 && line[length - 1] == '\n';) {
        trial_entry_t entry = {0};
        problem_t counted;

        if (schema_read(line, STYLE_LINE, &trial_entry_schema, &entry, &counted)) {
            visit(&entry, context);
        } else {
            damaged++;
        }
        schema_clear(&trial_entry_schema, &entry);
    }
    if (log) {
        fclose(log);
    }
    return damaged;
}

findings_t store_findings(const char *directory, strings_t *damage)
{
    g_autofree char *folder = g_build_filename(directory, FINDINGS_DIR, NULL);
    OWNED_STRINGS strings_t names = directory_list(folder);
    findings_t findings = {0};

    EACH (name, names) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        finding_t finding = {0};
        problem_t problem;

        if (schema_load(path, FINDING_FILE, &finding_schema, &finding, &problem) &&
            (verdict_is_bad(finding.verdict) ||
             fail(&problem, "%s/" FINDING_FILE " is damaged: it has no verdict", path))) {
            text_replace(&finding.dir, path);
            *PUSH(findings) = finding;
            continue;
        }
        /* With neither, it was still being confirmed. */
        if (file_exists(path, FINDING_FILE) || file_exists(path, TEST_FILE)) {
            strings_add(damage, problem.text);
        }
        schema_clear(&finding_schema, &finding);
    }
    return findings;
}

static void search(const char *path, int depth, strings_t *found)
{
    if (file_exists(path, SWEEP_FILE) || file_exists(path, RESULT_FILE)) {
        g_autofree char *absolute = realpath(path, NULL);
        strings_add(found, absolute ? absolute : path);
        return;
    }
    OWNED_STRINGS strings_t names = directory_list(path);
    for (size_t i = 0; i < names.count && depth > 0; i++) {
        g_autofree char *child = g_strdup_printf("%s/%s", path, names.items[i]);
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
