/* Lines that a rank has printed, and that are not yet in its output file.
 *
 * A system call for each line makes a long output several times slower, and --compare runs the job
 * four or five times. So a rank that has printed very many lines collects the next ones in a file
 * that it maps. If it dies or hangs, the runner puts them where they belong. */
#ifndef CHAOS_PROTOCOL_BATCH_H
#define CHAOS_PROTOCOL_BATCH_H

#include <stdint.h>

/* In the run's directory, if an oracle reads the output. Only such a run has batches. */
#define WHOLE_OUTPUT_MARK "output/.whole"
#define BATCH_FILE_FORMAT "%s/output/.batch-%d"

/* Only the thread that holds the lock of stdout writes it. */
typedef struct {
    int64_t offset; /* the output's size after the last batch; other writers may have added to it */
    uint32_t carried;
    char carry[4000];     /* the start of a line whose rest is in `buffer` */
    char buffer[1 << 16]; /* stdout's own; zero past the bytes that wait */
} batch_t;

#endif
