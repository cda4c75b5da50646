/* Standard input, for a command that launches its job more than once. A file is simply opened
 * again for each launch. A pipe can be read only once, so its content is kept first. */
#ifndef CHAOS_LAUNCH_INPUT_H
#define CHAOS_LAUNCH_INPUT_H

#include "runner/base/text.h"

/* If standard input is a pipe, puts a file with its content in its place. A pipe that stays open
 * and silent, as CI often leaves it, is not waited for. */
bool input_keep(problem_t *problem);

/* False if more has come through that pipe since: the job has then had only part of its input. */
bool input_was_whole(problem_t *problem);

#endif
