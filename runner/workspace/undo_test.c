/* Orders of the log that only a race between ranks can bring about. */
#include "runner/workspace/undo.h"

#include "protocol/journal.h"
#include "runner/base/files.h"
#include "runner/base/unit.h"

#include <unistd.h>

static void log_created(GString *log, const char *path)
{
    change_t change = {.version = JOURNAL_VERSION,
                       .length = (uint32_t)(sizeof(change) + strlen(path) + 2),
                       .kind = CHANGE_CREATED};

    g_string_append_len(log, (const char *)&change, sizeof(change));
    g_string_append_len(log, path, (gssize)strlen(path) + 1);
    g_string_append_c(log, '\0');
}

/* Gives how many changes stayed. */
static size_t undo_late_folder(bool is_file_logged)
{
    g_autofree char *journal = g_dir_make_tmp(NULL, NULL);
    g_autofree char *log_path = g_build_filename(journal, JOURNAL_LOG, NULL);
    g_autofree char *folder = g_build_filename(journal, "output", NULL);
    g_autofree char *file = g_build_filename(folder, "rank-0", NULL);
    g_autoptr(GString) log = g_string_new(NULL);
    OWNED_STRINGS strings_t lost = {0};

    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(file, "", 0, NULL));
    log_created(log, folder);
    if (is_file_logged) {
        log_created(log, file);
    }
    log_created(log, folder);
    assert_true(g_file_set_contents(log_path, log->str, (gssize)log->len, NULL));
    undo_all(journal, &lost);
    assert_int_equal(access(folder, F_OK) == 0, lost.count > 0);
    directory_remove(journal);
    return lost.count;
}

UNIT(a_folder_that_is_logged_after_its_file_goes_unless_it_holds_another)
{
    assert_int_equal(undo_late_folder(true), 0);
    assert_int_equal(undo_late_folder(false), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_that_is_logged_after_its_file_goes_unless_it_holds_another)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
