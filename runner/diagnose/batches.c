#include "runner/diagnose/batches.h"

#include "protocol/batch.h"
#include "runner/base/files.h"
#include "runner/layout/run_dir.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_MOVED_BYTES = 16 << 20 };

/* What others wrote after the last batch, such as glibc's message for an abort, stays at the end.
 */
static void insert(const char *path, const batch_t *batch, size_t waiting)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    off_t end = file < 0 ? -1 : lseek(file, 0, SEEK_END);

    if (end >= 0) {
        off_t start =
            batch->offset >= 0 && batch->offset <= end && end - batch->offset <= MOST_MOVED_BYTES
                ? batch->offset
                : end;
        g_autoptr(GString) text =
            g_string_new_len(batch->carry, MIN(batch->carried, sizeof(batch->carry)));
        size_t own = g_string_append_len(text, batch->buffer, (gssize)waiting)->len;

        g_string_set_size(text, own + (size_t)(end - start));
        if (pread(file, text->str + own, text->len - own, start) == end - start) {
            (void)!pwrite(file, text->str, text->len, start);
        }
    }
    if (file >= 0) {
        close(file);
    }
}

void batches_recover(const scene_t *scene)
{
    for (int32_t rank = 0;
         rank < scene->np && scene->run_dir && (scene->schedule->check || scene->schedule->compare);
         rank++) {
        g_autofree char *path = g_strdup_printf(BATCH_FILE_FORMAT, scene->run_dir, rank);
        g_autofree char *output = g_strdup_printf(OUTPUT_FILE_FORMAT, scene->run_dir, rank);
        size_t size = 0, waiting = G_SIZEOF_MEMBER(batch_t, buffer);
        g_autofree batch_t *batch = (batch_t *)file_read(path, sizeof(batch_t), &size);

        if (batch && size == sizeof(*batch)) {
            while (waiting > 0 && !batch->buffer[waiting - 1]) {
                waiting--;
            }
            insert(output, batch, waiting);
        }
        unlink(path);
    }
}
