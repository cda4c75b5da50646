/* A workspace gives each trial the files as the command found them, and takes its changes away.
 *
 * The job works in the real files, and keeps a journal (protocol/journal.h). All trials in one
 * directory share that journal, also those of other commands and hosts. They may run side by side
 * while none writes. Once one has, no further trial starts, and the last to end undoes the changes.
 *
 * A keeper process does that if the command is killed. If the keeper is killed too, the next
 * workspace in that directory does. One thread uses a workspace at a time. */
#ifndef CHAOS_WORKSPACE_WORKSPACE_H
#define CHAOS_WORKSPACE_WORKSPACE_H

#include "runner/base/list.h"

#define JOURNAL_FOLDER ".chaos-undo"

typedef struct workspace workspace_t;

/* What a trial did to the files. */
typedef struct {
    char *written;    /* the first path that it changed, or NULL */
    bool had_company; /* files changed while several trials ran, so its result says nothing */
    char *refusal;    /* "PATH: why", if a call failed because that file could not be kept */
    strings_t lost;   /* changes of the job that stay */
    strings_t unseen; /* changes that stay, and that may be another program's */
} aftermath_t;

void aftermath_clear(aftermath_t *aftermath);

/* Tells the user on standard error if it finds the journal of a killed command. */
workspace_t *workspace_open(const char *directory, problem_t *problem);

/* Takes NULL. No trial may be inside. */
void workspace_close(workspace_t *workspace);

/* For a job that is not isolated: only deals with the journal of a killed command, if any. */
void workspace_recover(const char *directory);

const char *workspace_directory(const workspace_t *workspace);
const char *workspace_journal(const workspace_t *workspace);

/* A descriptor that each guard keeps open, since the keeper must wait until the job is gone. */
int workspace_lifeline(const workspace_t *workspace);

/* Waits for its turn; false if the command must stop first. `trial` is the run's directory. */
bool workspace_enter(workspace_t *workspace, const char *trial, bool alone);

bool workspace_is_changed(const workspace_t *workspace);

/* If anything has changed, the job's processes must be gone. */
aftermath_t workspace_leave(workspace_t *workspace);

#endif
