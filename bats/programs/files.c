/* Jobs that change files, each in another way. They expect the files that bats/files.bats makes. */
#include "cases.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void put(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);

    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool starts_with(const char *path, const char *text)
{
    char start[16] = "";
    FILE *file = fopen(path, "r");

    return file && fgets(start, sizeof(start), file) && fclose(file) == 0 &&
           strncmp(start, text, strlen(text)) == 0;
}

static void swap_values(void)
{
    send_to(1 - rank, 0, 4, WORLD); /* needs buffering */
    receive_from(1 - rank, 0, WORLD);
}

/* A run that finds the checkpoint has nothing left to do. */
static void resumes(void)
{
    const char *path = *argument ? argument : "checkpoint";
    int is_done = access(path, F_OK) == 0;

    MPI_Bcast(&is_done, 1, MPI_INT, 0, WORLD);
    if (!is_done) {
        swap_values();
    }
    if (rank == 0) {
        put(path, "w", "done\n");
    }
}

static void change_large_file(void)
{
    int file = open("large", O_RDWR);
    char *page = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, file, 8 << 20);

    require(pwrite(file, "new", 3, 17 << 20) == 3 && write(file, "new", 3) == 3 &&
            page != MAP_FAILED);
    *page = 'n';
    require(ftruncate(file, 13 << 20) == 0 && close(file) == 0);
}

/* It fails unless it finds the files as the test made them. */
static void changes_everything(void)
{
    static const char *const overwritten[] = {"small",        "program",         "link",    "hard",
                                              ".hidden/file", "../outside/file", "dangling"};
    char name[] = "temporary-XXXXXX";

    MPI_Barrier(WORLD);
    if (rank > 0) {
        return;
    }
    require(starts_with("small", "old") && starts_with("link", "old") && access("new", F_OK) != 0);
    for (size_t i = 0; i < sizeof(overwritten) / sizeof(*overwritten); i++) {
        put(overwritten[i], "w", "new\n");
    }
    put("log", "a", "more\n");
    put("edited", "r+", "n");
    change_large_file();
    require(mkdir("new", 0777) == 0 && close(mkstemp(name)) == 0 && chmod("program", 0600) == 0);
    put("new/draft", "w", "new\n");
    require(rename("new/draft", "replaced") == 0 && rename("folder", "new/moved") == 0);
    put("new/moved/inner", "w", "new\n");
    require(unlink("link") == 0 && remove("../outside/removed") == 0 && rmdir("empty") == 0);
    require(syscall(SYS_unlinkat, AT_FDCWD, "raw", 0) == 0 && chmod("new", 0500) == 0);

    int gone = open("unlinked", O_WRONLY);
    require(unlink("unlinked") == 0 && write(gone, "new", 3) == 3);
}

static void writes_with_mpi_io(void)
{
    MPI_File file;

    require(starts_with("large", "old"));
    MPI_File_open(WORLD, "large", MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank << 23, "new", 3, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void reads_large_file_open_for_writing(void)
{
    int file = open("large", O_RDWR);

    require(read(file, payload, 3) == 3 && close(file) == 0);
    MPI_Barrier(WORLD);
}

static void changes_and_waits(void)
{
    changes_everything();
    MPI_Barrier(WORLD);
    printf("pid %d\n", getpid());
    for (;;) {
        pause();
    }
}

/* The number comes from standard input, or from the file that the argument names. */
static void swaps_as_often_as_told(void)
{
    FILE *input = *argument ? fopen(argument, "r") : stdin;
    char line[16] = "0";

    (void)!(rank == 0 && input && fgets(line, sizeof(line), input));
    MPI_Bcast(line, sizeof(line), MPI_CHAR, 0, WORLD);
    for (long count = strtol(line, NULL, 10); count > 0; count--) {
        swap_values();
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(resumes),
                                   CASE(changes_everything),
                                   CASE(changes_and_waits),
                                   CASE(reads_large_file_open_for_writing),
                                   CASE(writes_with_mpi_io),
                                   CASE(swaps_as_often_as_told)};

    return RUN_CASES(cases);
}
