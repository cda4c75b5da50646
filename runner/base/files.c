#include "runner/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

char *file_read(const char *path, size_t limit, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char buffer[1 << 16];
    ssize_t count = 0;

    if (file < 0) {
        return NULL;
    }

    GString *data = g_string_new("");
    while (data->len <= limit && (count = read(file, buffer, sizeof(buffer))) > 0) {
        g_string_append_len(data, buffer, count);
    }

    int error = count < 0 ? errno : data->len > limit ? EFBIG : 0;
    close(file);
    if (size) {
        *size = data->len;
    }

    char *text = g_string_free(data, error != 0);
    errno = error;
    return text;
}

char *file_tail(const char *path, unsigned lines)
{
    char buffer[4096];
    ssize_t count = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file >= 0) {
        off_t start = lseek(file, 0, SEEK_END) - (off_t)sizeof(buffer) + 1;
        count = pread(file, buffer, sizeof(buffer) - 1, start > 0 ? start : 0);
        close(file);
    }
    size_t end = count > 0 ? (size_t)count : 0;
    while (end > 0 && buffer[end - 1] == '\n') {
        end--;
    }
    buffer[end] = '\0';
    size_t start = end;
    for (; start > 0 && (buffer[start - 1] != '\n' || --lines > 0); start--) {
        if (buffer[start - 1] == '\0') {
            buffer[start - 1] = '?';
        }
    }
    return g_strdup(buffer + start);
}

bool file_write(const char *path, const void *data, size_t size, problem_t *problem)
{
    g_autoptr(GError) error = NULL;

    if (g_file_set_contents_full(path, data, (gssize)size,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                 0666, &error)) {
        return true;
    }

    const char *cause = strrchr(error->message, ':');
    return fail(problem, "cannot write %s%s", path, cause ? cause : error->message);
}

bool file_exists(const char *directory, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/%s", directory, name);
    return access(path, F_OK) == 0;
}

bool directory_make(const char *path, problem_t *problem)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           fail(problem, "cannot make the directory %s: %s", path, strerror(errno));
}

char *directory_make_unique(const char *parent, const char *prefix, problem_t *problem)
{
    char stamp[32];
    struct timespec now;
    struct tm local;

    if (!directory_make(parent, problem)) {
        return NULL;
    }
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now.tv_sec, &local));
    g_autofree char *absolute = realpath(parent, NULL);
    /* The names sort by time. Results hold a program's output and memory, so
     * mkdtemp's private mode is kept. */
    char *path = g_strdup_printf("%s/%s-%s.%03ld-XXXXXX", absolute ? absolute : parent, prefix,
                                 stamp, now.tv_nsec / 1000000);
    if (!mkdtemp(path)) {
        fail(problem, "cannot make a directory in %s: %s", parent, strerror(errno));
        free(path);
        return NULL;
    }
    return path;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

strings_t directory_list(const char *path)
{
    strings_t names = {0};
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        if (*name != '.') {
            strings_add(&names, name);
        }
    }
    sort(names.items, names.count, sizeof(char *), compare_names);
    return names;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

void directory_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
