#include "runner/workspace/undo.h"

#include "protocol/hash.h"
#include "protocol/journal.h"
#include "runner/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long after its keeper's last sign of life a killed job may still have been writing. */
#define LINGERING_SECONDS 0.5

typedef struct {
    change_t change;
    const char *path, *other;
    size_t offset; /* in the log */
} entry_t;

typedef struct {
    const char *journal;
    char *path, *data;
    LIST_OF(entry_t) entries;
    bool is_damaged; /* or missing, beside what it had kept */
} log_t;

static log_t log_read(const char *journal)
{
    log_t log = {.journal = journal, .path = g_build_filename(journal, JOURNAL_LOG, NULL)};
    size_t size = 0, at = 0;

    log.data = file_read(log.path, SIZE_MAX / 8, &size);
    for (change_t change; log.data && at + sizeof(change) < size; at += change.length) {
        memcpy(&change, log.data + at, sizeof(change));

        const char *path = log.data + at + sizeof(change);
        if (change.version != JOURNAL_VERSION || change.kind > CHANGE_DROPPED ||
            change.length > size - at || change.length < sizeof(change) + strlen(path) + 2) {
            break;
        }
        change.key[sizeof(change.key) - 1] = change.host[sizeof(change.host) - 1] = '\0';
        *PUSH(log.entries) = (entry_t){change, path, path + strlen(path) + 1, at};
    }
    log.is_damaged =
        log.data ? at != size : access(log.path, F_OK) == 0 || file_exists(journal, JOURNAL_KEPT);
    return log;
}

static void log_clear(log_t *log)
{
    g_free(log->path);
    g_free(log->data);
    g_free(log->entries.items);
}

#define OWNED_LOG __attribute__((cleanup(log_clear)))

authors_t undo_authors(const char *journal, const char *trial)
{
    OWNED_LOG log_t log = log_read(journal);
    authors_t authors = {0};

    EACH (entry, log.entries) {
        if (entry->change.trial != hash_text(0, trial)) {
            authors.has_others = true;
        } else if (!authors.first_path) {
            authors.first_path = g_strdup(entry->path);
        }
    }
    return authors;
}

static char *kept_path(const char *journal, const change_t *change, const char *suffix)
{
    return g_strdup_printf("%s/" JOURNAL_KEPT "/%s.%s", journal, change->key, suffix);
}

static bool set_attributes(const char *path, const change_t *change)
{
    struct stat now;

    if (lstat(path, &now) != 0) {
        return false;
    }
    /* Only root can give a file away, and only its owner can set its times. */
    if (now.st_uid != change->owner || now.st_gid != change->group) {
        (void)!lchown(path, change->owner, change->group);
    }
    utimensat(AT_FDCWD, path, change->times, AT_SYMLINK_NOFOLLOW);
    return S_ISLNK(now.st_mode) || now.st_mode == change->mode ||
           chmod(path, change->mode & ~(uint32_t)S_IFMT) == 0;
}

/* Copies the kept file into `file` at `offset`. One that is absent was never changed. */
static bool put_back(int file, const char *kept, off_t offset)
{
    int from = open(kept, O_RDONLY | O_CLOEXEC);
    bool is_back = from < 0 ? errno == ENOENT
                            : lseek(file, offset, SEEK_SET) == offset &&
                                  journal_copy(file, from, 0, UINT64_MAX);

    if (from >= 0) {
        close(from);
    }
    return is_back;
}

static bool restore_bytes(const char *journal, const entry_t *entry)
{
    const change_t *change = &entry->change;
    struct stat now;
    int file = -1;
    bool is_back = lstat(entry->path, &now) == 0;

    for (uint64_t at = 0; is_back && (at == 0 || at < change->size); at += JOURNAL_BLOCK) {
        g_autofree char *suffix =
            g_strdup_printf(KEPT_BLOCK, (unsigned long long)at / JOURNAL_BLOCK);
        g_autofree char *kept = kept_path(journal, change, suffix);

        /* One whose mode alone has changed may not be writable at all. */
        if (file < 0 && ((uint64_t)now.st_size != change->size || access(kept, F_OK) == 0)) {
            (void)!chmod(entry->path, now.st_mode | S_IWUSR);
            file = open(entry->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
            is_back = file >= 0 && ftruncate(file, (off_t)change->size) == 0;
        }
        is_back = is_back && (file < 0 || put_back(file, kept, (off_t)at));
    }
    /* The last block may have been kept after the job had appended to it. */
    is_back = is_back && (file < 0 || ftruncate(file, (off_t)change->size) == 0);
    return (file < 0 || close(file) == 0) && is_back;
}

/* What one undoing has learned so far. */
typedef struct {
    const log_t *log;
    GHashTable *copies; /* from a file's key to the entry whose path got a copy of it */
    strings_t unlinked; /* copies of files that had other names */
} undoing_t;

/* A copy is another file, so a name that the file still has is better: one that has come back, or
 * a link that the job has made. */
static bool link_to_survivor(const undoing_t *undoing, const entry_t *entry)
{
    const entry_t *copy = g_hash_table_lookup(undoing->copies, entry->change.key);
    struct stat now, here;

    if (copy) {
        return link(copy->path, entry->path) == 0;
    }

    g_autofree char *folder = g_path_get_dirname(entry->path);
    for (const entry_t *made = undoing->log->entries.items; made < entry; made++) {
        if (made->change.kind == CHANGE_CREATED && lstat(made->path, &now) == 0 &&
            now.st_ino == entry->change.inode && stat(folder, &here) == 0 &&
            here.st_dev == now.st_dev) {
            return link(made->path, entry->path) == 0;
        }
    }
    return false;
}

static bool restore_file(undoing_t *undoing, const entry_t *entry)
{
    g_autofree char *whole = kept_path(undoing->log->journal, &entry->change, KEPT_WHOLE);

    if (link(whole, entry->path) == 0 || (*entry->other && link_to_survivor(undoing, entry))) {
        return true;
    }

    int file = access(whole, F_OK) == 0
                   ? open(entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                   : -1;
    bool is_back = file >= 0 && put_back(file, whole, 0);

    if (is_back) {
        g_hash_table_insert(undoing->copies, (char *)entry->change.key, (entry_t *)entry);
    }
    if (is_back && *entry->other) {
        strings_add(&undoing->unlinked, entry->path);
    }
    return (file < 0 || close(file) == 0) && is_back;
}

static bool restore_name(undoing_t *undoing, const entry_t *entry)
{
    uint32_t mode = entry->change.mode;
    struct stat now;

    if (lstat(entry->path, &now) == 0) {
        /* The removal failed, or another process's entry has undone it. */
        if ((now.st_mode & S_IFMT) == (mode & S_IFMT) &&
            (S_ISDIR(mode) || now.st_ino == entry->change.inode)) {
            return true;
        }
        remove(entry->path);
    }
    return (S_ISREG(mode)   ? restore_file(undoing, entry)
            : S_ISDIR(mode) ? mkdir(entry->path, 0700) == 0
            : S_ISLNK(mode) ? symlink(entry->other, entry->path) == 0
                            : mknod(entry->path, mode, 0) == 0) &&
           set_attributes(entry->path, &entry->change);
}

static bool has_arrived(const entry_t *entry)
{
    struct stat there, here;

    /* A file that came back as a copy has another inode. */
    return lstat(entry->other, &there) == 0 &&
           (there.st_ino == entry->change.inode || lstat(entry->path, &here) != 0);
}

static bool undo_entry(undoing_t *undoing, const entry_t *entry)
{
    switch ((change_kind_t)entry->change.kind) {
    case CHANGE_CREATED:
        return remove(entry->path) == 0 || errno == ENOENT || errno == ENOTDIR;
    case CHANGE_WRITTEN:
        return (!S_ISREG(entry->change.mode) || restore_bytes(undoing->log->journal, entry)) &&
               (set_attributes(entry->path, &entry->change) || errno == ENOENT);
    case CHANGE_REMOVED:
        return restore_name(undoing, entry);
    case CHANGE_RENAMED:
        return !has_arrived(entry) || rename(entry->other, entry->path) == 0;
    case CHANGE_SWAPPED:
        return !has_arrived(entry) ||
               renameat2(AT_FDCWD, entry->other, AT_FDCWD, entry->path, RENAME_EXCHANGE) == 0;
    default:
        return true;
    }
}

static bool is_out_of_reach(const entry_t *entry)
{
    return entry->change.is_local && strcmp(entry->change.host, g_get_host_name()) != 0;
}

static char *item_on_host(const char *path, const change_t *change)
{
    return g_strdup_printf("%s (it is on a disk of host %s)", path, change->host);
}

/* What other hosts have left on their own disks. A file that they made and removed is no loss. */
static void list_out_of_reach(const log_t *log, strings_t *lost)
{
    /* Each value says whether the job made that file. */
    g_autoptr(GHashTable) left = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    EACH (entry, log->entries) {
        const change_t *change = &entry->change;
        g_autofree char *item = is_out_of_reach(entry) ? item_on_host(entry->path, change) : NULL;

        if (!item) {
            continue;
        }

        bool is_renamed = change->kind == CHANGE_RENAMED;
        if (g_hash_table_lookup(left, item) &&
            (is_renamed || change->kind == CHANGE_DROPPED || change->kind == CHANGE_REMOVED)) {
            g_hash_table_remove(left, item);
            g_free(item);
            item = is_renamed ? item_on_host(entry->other, change) : NULL;
            if (item && !g_hash_table_contains(left, item)) {
                g_hash_table_insert(left, g_steal_pointer(&item), GINT_TO_POINTER(true));
            }
        } else if (!g_hash_table_contains(left, item) && change->kind != CHANGE_DROPPED) {
            g_hash_table_insert(left, g_steal_pointer(&item),
                                GINT_TO_POINTER(change->kind == CHANGE_CREATED));
        }
    }

    g_autofree char **items = (char **)g_hash_table_get_keys_as_array(left, NULL);
    strings_add_all(lost, &(strings_t){items, g_hash_table_size(left)});
}

static bool has_block(const log_t *log, const change_t *change, uint64_t at)
{
    g_autofree char *suffix = g_strdup_printf(KEPT_BLOCK, (unsigned long long)at / JOURNAL_BLOCK);
    g_autofree char *kept = kept_path(log->journal, change, suffix);

    return access(kept, F_OK) == 0;
}

/* Off the journal's file system, each host keeps blocks of its own. If two have kept the same one,
 * the original is known only where the first host to come kept the whole file at once. */
static bool copies_clash(const log_t *log, const change_t *first, const change_t *later)
{
    bool is_whole = true, shares_block = false;

    for (uint64_t at = 0; at < first->size; at += JOURNAL_BLOCK) {
        bool is_kept = has_block(log, first, at);

        is_whole = is_whole && is_kept;
        shares_block = shares_block || (is_kept && has_block(log, later, at));
    }
    return shares_block && !is_whole;
}

static void list_clashes(const log_t *log, strings_t *lost)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);

    EACH (entry, log->entries) {
        const change_t *change = &entry->change, *first = g_hash_table_lookup(firsts, entry->path);

        if (change->kind != CHANGE_WRITTEN || change->is_local) {
            continue;
        }
        if (!first) {
            g_hash_table_insert(firsts, (char *)entry->path, (change_t *)change);
        } else if (first->inode == change->inode && strcmp(first->key, change->key) != 0 &&
                   copies_clash(log, first, change)) {
            strings_add_format(lost, "%s (several hosts wrote to one block of it)", entry->path);
        }
    }
}

static void empty(const log_t *log)
{
    g_autofree char *kept = g_build_filename(log->journal, JOURNAL_KEPT, NULL);

    if (truncate(log->path, 0) != 0) {
        mknod(log->path, S_IFREG | 0600, 0);
    }
    directory_remove(kept);
    mkdir(kept, 0700);
}

/* Returns the folder that now has the originals, or NULL if there were none. */
static char *set_aside(const log_t *log)
{
    g_autofree char *kept = g_build_filename(log->journal, JOURNAL_KEPT, NULL);
    g_autofree char *folder = g_build_filename(log->journal, "..", "chaos-originals-XXXXXX", NULL);
    g_autofree char *index = g_build_filename(kept, "INDEX", NULL), *text = NULL;
    problem_t full_disk;

    EACH (entry, log->entries) {
        if (S_ISREG(entry->change.mode) &&
            (entry->change.kind == CHANGE_WRITTEN || entry->change.kind == CHANGE_REMOVED)) {
            text_append(&text, "%s.* %s\n", entry->change.key, entry->path);
        } else if (entry->change.kind == CHANGE_RENAMED) {
            text_append(&text, "%s was renamed to %s\n", entry->path, entry->other);
        }
    }
    if (!text && !log->is_damaged) {
        return NULL;
    }
    text_append(&text, "\nKEY.whole is a whole file. KEY.0, KEY.1, ... are its blocks of %d MiB.\n",
                JOURNAL_BLOCK >> 20);
    file_write(index, text, strlen(text), &full_disk);

    if (mkdtemp(folder) && rename(kept, folder) == 0) {
        return realpath(folder, NULL);
    }

    /* A full disk has no room for a folder, but under another name they outlast the journal. */
    g_autofree char *renamed =
        g_strdup_printf("%s/originals-%" G_GINT64_FORMAT, log->journal, g_get_real_time());
    return rename(kept, renamed) == 0 ? g_steal_pointer(&renamed) : g_steal_pointer(&kept);
}

/* Unless the originals could not be moved out of it. */
static void empty_after(const log_t *log, const char *originals)
{
    if (!originals || !g_str_has_suffix(originals, "/" JOURNAL_KEPT)) {
        empty(log);
    }
}

/* The log has the key of a new file's folder, which differs from the file's own only by the inode.
 */
static bool is_fresh(const log_t *log, const entry_t *created, ino_t inode)
{
    change_t change = created->change;
    char *last = strrchr(change.key, '-');

    if (!last) {
        return false;
    }
    g_snprintf(last, sizeof(change.key) - (size_t)(last - change.key), "-%llx",
               (unsigned long long)inode);

    g_autofree char *mark = kept_path(log->journal, &change, KEPT_FRESH);
    return access(mark, F_OK) == 0;
}

/* The job may have filled the room that it got by truncating a file, through a file that it opened
 * earlier. So what the steps before `entry` will drop anyway goes now. */
static bool make_room(const log_t *log, const entry_t *entry)
{
    int error = errno;
    bool has_made = false;
    struct stat now;

    for (const entry_t *earlier = log->entries.items; earlier < entry; earlier++) {
        const change_t *change = &earlier->change;

        if (is_out_of_reach(earlier) || lstat(earlier->path, &now) != 0 || !S_ISREG(now.st_mode)) {
            continue;
        }

        uint64_t size = change->kind == CHANGE_CREATED && is_fresh(log, earlier, now.st_ino) ? 0
                        : change->kind == CHANGE_WRITTEN && change->inode == now.st_ino
                            ? change->size
                            : UINT64_MAX;
        has_made |= size < (uint64_t)now.st_size && truncate(earlier->path, (off_t)size) == 0;
    }
    errno = error;
    return has_made;
}

/* Ranks that make one folder at once may log it after a file that another has put into it. If the
 * job has only ever made it, it can wait until the rest is undone. */
static bool can_go_last(const log_t *log, const entry_t *folder)
{
    bool can = errno == ENOTEMPTY;

    for (const entry_t *entry = log->entries.items; can && entry <= folder; entry++) {
        can = entry->change.kind == CHANGE_CREATED ||
              (strcmp(entry->path, folder->path) != 0 && strcmp(entry->other, folder->path) != 0);
    }
    return can;
}

static void remove_last(const strings_t *folders, strings_t *lost)
{
    EACH (folder, *folders) {
        if (rmdir(*folder) != 0 && errno != ENOENT) {
            strings_add_format(lost, "%s (%s)", *folder, strerror(errno));
        }
    }
}

static void undo_entries(const log_t *log, strings_t *lost)
{
    g_autoptr(GHashTable) stuck = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) copies = g_hash_table_new(g_str_hash, g_str_equal);
    undoing_t undoing = {.log = log, .copies = copies};
    OWNED_STRINGS strings_t last = {0};

    for (size_t i = log->entries.count; i-- > 0;) {
        const entry_t *entry = &log->entries.items[i];

        /* Where a step has failed, an earlier one could remove the only copy of something. */
        if (!is_out_of_reach(entry) && !g_hash_table_contains(stuck, entry->path) &&
            !undo_entry(&undoing, entry) &&
            !((errno == ENOSPC || errno == EDQUOT) && make_room(log, entry) &&
              undo_entry(&undoing, entry))) {
            if (can_go_last(log, entry)) {
                strings_add(&last, entry->path);
            } else {
                strings_add_format(lost, "%s (%s)", entry->path, strerror(errno));
            }
            g_hash_table_add(stuck, (char *)entry->path);
            g_hash_table_add(stuck, (char *)entry->other);
        }
        /* Should we be killed, no step is taken twice. */
        (void)!truncate(log->path, (off_t)entry->offset);
    }
    remove_last(&last, lost);
    EACH (copy, undoing.unlinked) {
        if (access(*copy, F_OK) == 0) {
            strings_add_format(
                lost, "%s (it is back, but no longer a hard link to its other names)", *copy);
        }
    }
    strings_clear(&undoing.unlinked);
}

void undo_all(const char *journal, strings_t *lost)
{
    OWNED_LOG log_t log = log_read(journal);

    list_out_of_reach(&log, lost);
    list_clashes(&log, lost);
    /* The steps that cannot be read may have put an original where a readable one removes it. */
    if (log.is_damaged) {
        strings_add_format(lost, "all that the job wrote (%s cannot be read)", log.path);
    } else {
        undo_entries(&log, lost);
    }

    g_autofree char *originals = lost->count ? set_aside(&log) : NULL;
    if (originals) {
        strings_add_format(lost, "the originals are in %s", originals);
    }
    empty_after(&log, originals);
}

static bool changed_after(const char *path, struct timespec time)
{
    struct stat status;

    return lstat(path, &status) == 0 && !S_ISDIR(status.st_mode) &&
           (double)(status.st_ctim.tv_sec - time.tv_sec) +
                   (double)(status.st_ctim.tv_nsec - time.tv_nsec) / 1e9 >
               LINGERING_SECONDS;
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return length > 0 && strncmp(path, folder, length) == 0 &&
           (!path[length] || path[length] == '/');
}

/* Moving a folder leaves the times of its files alone, so only an inode shows that the path now
 * leads elsewhere. The job's own later steps may explain that. */
static bool leads_elsewhere(const log_t *log, const entry_t *entry)
{
    bool is_new = entry->change.kind == CHANGE_CREATED && S_ISDIR(entry->change.mode);
    g_autofree char *known = is_new ? g_path_get_dirname(entry->path) : g_strdup(entry->path);
    struct stat now;

    if (!(is_new || entry->change.kind == CHANGE_WRITTEN) || is_out_of_reach(entry) ||
        lstat(known, &now) != 0 || now.st_ino == entry->change.inode) {
        return false;
    }
    for (const entry_t *later = entry + 1; later < log->entries.items + log->entries.count;
         later++) {
        if (later->change.kind != CHANGE_CREATED && later->change.kind != CHANGE_WRITTEN &&
            (is_within(known, later->path) || is_within(known, later->other))) {
            return false;
        }
    }
    return true;
}

char *undo_abandoned(const char *journal, struct timespec last_alive, bool has_moved)
{
    OWNED_LOG log_t log = log_read(journal);
    OWNED_STRINGS strings_t lost = {0};
    g_autofree char *obstacle = log.is_damaged ? g_strdup("its journal cannot be read")
                                : has_moved && log.entries.count
                                    ? g_strdup("its journal was moved here from another directory")
                                    : NULL;

    EACH (entry, log.entries) {
        if (!obstacle &&
            (changed_after(entry->path, last_alive) || leads_elsewhere(&log, entry) ||
             (entry->change.kind == CHANGE_RENAMED && changed_after(entry->other, last_alive)))) {
            obstacle = g_strdup_printf("%s has changed since", entry->path);
        }
    }
    if (!obstacle && log.entries.count == 0) {
        return NULL;
    }

    char *news = g_strdup("an earlier chaos was killed before it had undone its job's writes");
    if (obstacle) {
        g_autofree char *originals = set_aside(&log);

        text_append(&news, ". They stay, since %s%s%s", obstacle,
                    originals ? "; the originals are in " : "", or_empty(originals));
        empty_after(&log, originals);
        return news;
    }
    undo_all(journal, &lost);

    g_autofree char *rest = lost.count ? g_strjoinv("; ", lost.items) : NULL;
    text_append(&news, "; they are undone now%s%s", rest ? ", but for " : "", or_empty(rest));
    return news;
}
