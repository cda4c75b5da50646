/* For libFuzzer. Any text is refused with its place, or read; and what is read
 * comes back the same after it has been saved. */
#include "runner/parse/schedule.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_SCHEDULE schedule_t first;
    OWNED_SCHEDULE schedule_t second;
    problem_t problem;

    schedule_init(&first);
    schedule_init(&second);
    if (!schedule_parse((const char *)data, size, "input", &first, &problem)) {
        assert(g_str_has_prefix(problem.text, "input"));
        return 0;
    }
    g_autofree char *saved = schedule_text(&first);
    bool is_read = schedule_parse(saved, strlen(saved), "saved", &second, &problem);
    g_autofree char *saved_again = schedule_text(&second);
    assert(is_read && strcmp(saved, saved_again) == 0);
    return 0;
}
