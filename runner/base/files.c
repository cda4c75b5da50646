#include "runner/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

char *file_read(const char *path, size_t limit, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    size_t used = 0, room = 4096;
    char *data = zeroed(room + 1, 1);
    ssize_t count = 0;

    while (used <= limit && (count = read(file, data + used, room - used)) > 0) {
        used += (size_t)count;
        if (used == room) {
            char *larger = memcpy(zeroed((room *= 4) + 1, 1), data, used);
            free(data);
            data = larger;
        }
    }
    int error = count < 0 ? errno : used > limit ? EFBIG : 0;
    close(file);
    if (error) {
        free(data);
        errno = error;
        return NULL;
    }
    if (size) {
        *size = used;
    }
    return data;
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
    return text_copy(buffer + start);
}

bool file_write(const char *path, const void *data, size_t size, problem_t *problem)
{
    const char *name = text_base_name(path);
    OWNED char *draft =
        text_format("%.*s.%s.%08x", (int)(name - path), path, name, (unsigned)random_bits());
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool written = file >= 0;

    for (size_t done = 0; written && done < size;) {
        ssize_t count = write(file, (const char *)data + done, size - done);
        written = count > 0;
        done += written ? (size_t)count : 0;
    }
    int error = errno;
    if (file >= 0 && (close(file) != 0 || (written && rename(draft, path) != 0))) {
        error = written ? errno : error;
        written = false;
    }
    if (!written) {
        unlink(draft);
        return fail(problem, "cannot write %s: %s", path, strerror(error));
    }
    return true;
}

bool file_exists(const char *directory, const char *name)
{
    OWNED char *path = text_format("%s/%s", directory, name);
    return access(path, F_OK) == 0;
}

bool directory_make(const char *path, problem_t *problem)
{
    OWNED char *part = text_copy(path);
    struct stat status;
    int error = ENOTDIR;

    for (size_t i = 1; i <= strlen(path); i++) {
        if (path[i] == '/' || path[i] == '\0') {
            part[i] = '\0';
            if (mkdir(part, 0777) != 0 && errno != EEXIST) {
                error = errno;
            }
            part[i] = path[i];
        }
    }
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           fail(problem, "cannot make the directory %s: %s", path, strerror(error));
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
    OWNED char *absolute = realpath(parent, NULL);
    /* The names sort by time. Results hold a program's output and memory, so
     * mkdtemp's private mode is kept. */
    char *path = text_format("%s/%s-%s.%03ld-XXXXXX", absolute ? absolute : parent, prefix, stamp,
                             now.tv_nsec / 1000000);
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
    DIR *directory = opendir(path);

    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        if (entry->d_name[0] != '.') {
            strings_add(&names, entry->d_name);
        }
    }
    if (directory) {
        closedir(directory);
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

static bool can_run(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/')) {
        return can_run(name) ? text_copy(name) : NULL;
    }
    for (const char *rest = getenv("PATH"); rest && *rest;) {
        size_t length = strcspn(rest, ":");
        char *path = text_format("%.*s/%s", length ? (int)length : 1, length ? rest : ".", name);
        if (can_run(path)) {
            return path;
        }
        free(path);
        rest += length + (rest[length] == ':');
    }
    return NULL;
}

uint64_t random_bits(void)
{
    uint64_t bits;
    return getrandom(&bits, sizeof(bits), 0) == sizeof(bits)
               ? bits
               : (uint64_t)time(NULL) * (uint64_t)getpid();
}
