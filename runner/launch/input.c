#include "runner/launch/input.h"

#include "runner/base/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_BYTES = 256 << 20, FIRST_PATIENCE_MS = 300, LATER_PATIENCE_MS = 3000 };

static int unfinished_pipe = -1;

bool input_keep(problem_t *problem)
{
    struct stat status;
    char chunk[1 << 16];
    size_t size = 0;
    ssize_t count = 1;

    if (fstat(STDIN_FILENO, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
        return true;
    }

    int copy = memfd_create("input", MFD_CLOEXEC);
    while (!interrupted_by() &&
           poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1,
                size ? LATER_PATIENCE_MS : FIRST_PATIENCE_MS) > 0 &&
           (count = read(STDIN_FILENO, chunk, sizeof(chunk))) > 0) {
        if ((size += (size_t)count) > MOST_BYTES) {
            return fail(problem,
                        "a pipe on standard input may hold %d MiB: redirect a file instead",
                        MOST_BYTES >> 20);
        }
        if (write(copy, chunk, (size_t)count) != count) {
            return fail(problem, "cannot keep standard input: %s", strerror(errno));
        }
    }
    unfinished_pipe = count > 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (size == 0) {
        close(copy);
        copy = open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
    dup2(copy, STDIN_FILENO);
    close(copy);
    return true;
}

bool input_was_whole(problem_t *problem)
{
    int waiting = 0;

    return unfinished_pipe < 0 || ioctl(unfinished_pipe, FIONREAD, &waiting) != 0 || waiting == 0 ||
           fail(problem, "part of standard input came only after the first launch: save it in a "
                         "file, and redirect that");
}
