#include "runner/run/losses.h"

#include "protocol/hash.h"
#include "protocol/outage.h"
#include "runner/base/files.h"
#include "runner/diagnose/site.h"

#include <inttypes.h>
#include <unistd.h>

static bool is_file_of(const lost_write_t *lost, const char *path)
{
    int file = open(path, O_PATH | O_CLOEXEC);
    uint64_t inode, birth;

    file_identify(file, &inode, &birth);
    close(file);
    return inode == lost->inode && birth == lost->birth;
}

/* It may have been renamed within its folder. NULL if it is gone. */
static char *find_file(const lost_write_t *lost)
{
    g_autofree char *folder = g_path_get_dirname(lost->path);

    if (is_file_of(lost, lost->path)) {
        return g_strdup(lost->path);
    }

    OWNED_STRINGS strings_t names = directory_list(folder);
    EACH (name, names) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);

        if (is_file_of(lost, path)) {
            return g_steal_pointer(&path);
        }
    }
    return NULL;
}

static bool has_bytes(const char *path, const lost_write_t *lost)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    uint64_t size = file ? g_mapped_file_get_length(file) : 0;

    return !file || (lost->offset <= size && lost->size <= size - lost->offset &&
                     hash_bytes(0, g_mapped_file_get_contents(file) + lost->offset, lost->size) ==
                         lost->hash);
}

bool losses_find(const scene_t *scene, site_name_t *site, problem_t *reason)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const lost_write_t *lost = &scene->ranks[rank]->rank.head.lost_write;
        g_autofree char *path = lost->size ? find_file(lost) : NULL;

        if (path && !has_bytes(path, lost)) {
            site_of_remark(scene, rank, REMARK_COUNTERPART, site);
            fail(reason,
                 "the job ended well, and %s lacks %" PRIu64 " bytes at offset %" PRIu64
                 "\nio_error kept them from a write of rank %d%s%s\n"
                 "usual fix: check what each write, flush and close returns; write the rest again, "
                 "or fail",
                 path, lost->size, lost->offset, rank, site_is_named(site) ? ", at " : "",
                 or_empty(site->place));
            return true;
        }
    }
    return false;
}
