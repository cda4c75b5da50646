/* io_error at a write. It notes the bytes that the file did not get, so that the runner can tell
 * whether a job that ended well has left it wrong. Any thread may call these. */
#ifndef CHAOS_FILES_LOSSES_H
#define CHAOS_FILES_LOSSES_H

#include "injector/files/calls.h"

#include <sys/uio.h>

/* Before a write. Returns how many bytes may go to the file; -1 with errno set fails the call. */
COLD ssize_t losses_allow(const file_call_t *call, int file, off_t offset,
                          const struct iovec *parts, int count);
/* The program has chosen a place in a file, so what it writes next is no mere sequel. */
void losses_note_seek(int file);

#endif
