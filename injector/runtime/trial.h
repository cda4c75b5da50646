/* The run that this process belongs to, whether or not it is a rank: it may be a launcher, a shell
 * of a suite or a --check. These calls allocate nothing, so a child of vfork may make them. */
#ifndef CHAOS_RUNTIME_TRIAL_H
#define CHAOS_RUNTIME_TRIAL_H

/* As the environment had them when the process started; each is empty if it was not set. */
typedef struct {
    const char *directory, *journal, *run_dir, *host_dir, *suite_dir;
} trial_t;

/* All are empty in a process of chaos itself. */
const trial_t *trial_self(void);

/* Appends a line to DOUBTS_FILE or STATIC_FILE. A run with a doubt is not green. */
__attribute__((format(printf, 2, 3))) void trial_report(const char *file, const char *format, ...);

#endif
