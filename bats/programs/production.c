/* Programs that pass on a laptop, and rest on what a production machine does not give. Each of the
 * first 15 restates the public report that it names. With `fixed`, each is correct. */
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 60, WORK_MICROSECONDS = 250000 };

/* It puts the ranks in the order that they usually have. */
static void work(bool is_busy)
{
    usleep(is_busy && !is_fixed() ? WORK_MICROSECONDS : 0);
}

static void barrier_if_fixed(void)
{
    if (is_fixed()) {
        MPI_Barrier(WORLD);
    }
}

static bool exists(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0; /* looks */
}

static void save(const char *path)
{
    FILE *file = fopen(path, "w"); /* saves */

    require(file && fprintf(file, "%d\n", rank) > 0 && fclose(file) == 0);
}

static void load(const char *path)
{
    char line[16];
    FILE *file = fopen(path, "r"); /* loads */

    require(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
}

static void remove_at_end(const char *path)
{
    MPI_Barrier(WORLD);
    require(rank > 0 || remove(path) == 0);
}

static void step(void)
{
    int sum = 1;

    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

/* openPMD-api 418 */
static void all_make_folder(void)
{
    work(rank > 0);
    if (!exists("out")) {
        require(mkdir("out", 0777) == 0 ||
                (errno == EEXIST && (is_fixed() || rank > 0))); /* makes */
    }
    remove_at_end("out");
}

/* SeisSol 1107 */
static void meets_only_if_missing(void)
{
    bool is_missing = !exists("out");

    work(rank == 0);
    require(rank > 0 || !is_missing || mkdir("out", 0777) == 0);
    if (is_missing || is_fixed()) {
        MPI_Barrier(WORLD);
    }
    step();
    remove_at_end("out");
}

/* Gusto 40 */
static void refuses_old_results(void)
{
    require(!exists("out"));
    barrier_if_fixed();
    work(rank == 0);
    require(rank > 0 || mkdir("out", 0777) == 0);
    remove_at_end("out");
}

/* Axom 208 */
static void reads_after_writing(void)
{
    if (rank == 0) {
        save("root.txt");
    }
    barrier_if_fixed();
    work(rank > 0);
    load("root.txt");
    remove_at_end("root.txt");
}

/* ADIOS2 4936 */
static void cleans_up_early(void)
{
    if (rank == 0) {
        save("data.txt");
    }
    MPI_Barrier(WORLD);
    load("data.txt");
    barrier_if_fixed();
    work(rank == 0);
    require(rank > 0 || unlink("data.txt") == 0);
}

/* deal.II 5609 */
static void writes_into_new_folder(void)
{
    char path[32];

    require(rank > 0 || mkdir("out", 0777) == 0); /* root makes */
    barrier_if_fixed();
    work(rank > 0);
    snprintf(path, sizeof(path), "out/%d", rank);
    save(path);
    unlink(path);
    remove_at_end("out");
}

/* OCSMesh 254 */
static void shares_temporary_folder(void)
{
    char folder[PATH_MAX / 2], path[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s/work-XXXXXX",
             is_fixed()         ? "."
             : getenv("TMPDIR") ? getenv("TMPDIR")
                                : "/tmp");
    require(rank > 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof(folder), MPI_CHAR, 0, WORLD);
    snprintf(path, sizeof(path), "%s/%d", folder, rank);
    save(path);
    unlink(path);
    remove_at_end(folder);
}

static bool agreed(int is_due)
{
    if (is_fixed()) {
        MPI_Bcast(&is_due, 1, MPI_INT, 0, WORLD);
    }
    return is_due;
}

/* AthenaK 572 */
static void stops_at_wall_time(void)
{
    double start = MPI_Wtime();

    for (int i = 0; i < STEPS && !agreed(MPI_Wtime() - start > 3600); i++) { /* own clock */
        step();
    }
}

/* MOOSE 26588 */
static void saves_by_the_clock(void)
{
    struct timespec last, now;

    clock_gettime(CLOCK_MONOTONIC, &last);
    for (int i = 0; i < STEPS; i++) {
        step();
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (agreed(now.tv_sec - last.tv_sec > 600)) {
            MPI_Barrier(WORLD);
            last = now;
        }
    }
}

static void shift(int tag)
{
    int word = rank;

    MPI_Sendrecv_replace(&word, 1, MPI_INT, (rank + 1) % size, tag, (rank + size - 1) % size, tag,
                         WORLD, MPI_STATUS_IGNORE); /* tagged */
}

static int tag_limit(void)
{
    int *limit, found;

    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &limit, &found);
    return *limit;
}

/* Trilinos 10139 */
static void has_large_tag(void)
{
    shift(is_fixed() ? tag_limit() : 1021982);
}

/* Trilinos 15380 */
static void counts_tags_up(void)
{
    for (int i = 0; i < STEPS; i++) {
        shift(i % (is_fixed() ? tag_limit() : INT_MAX));
    }
}

/* Nek5000 836 */
static void duplicates_for_each_file(void)
{
    for (int i = 0; i < STEPS; i++) {
        MPI_Comm copy;

        MPI_Comm_dup(WORLD, &copy); /* duplicates */
        MPI_Barrier(copy);
        if (is_fixed() || i % 2) {
            MPI_Comm_free(&copy);
        }
    }
}

/* MAPL 1232 */
static void keeps_shared_windows(void)
{
    MPI_Comm host;

    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    for (int i = 0; i < STEPS / 2; i++) {
        MPI_Win window;
        int *field;

        MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, host, &field, &window);
        step();
        if (is_fixed()) {
            MPI_Win_free(&window);
        }
    }
}

/* MPICH 2080 */
static void keeps_groups(void)
{
    for (int i = 0; i < STEPS; i++) {
        MPI_Comm copy;
        MPI_Group group;

        MPI_Comm_dup(WORLD, &copy);
        MPI_Comm_group(copy, &group);
        MPI_Comm_free(&copy);
        if (is_fixed()) {
            MPI_Group_free(&group);
        }
    }
}

static void *communicate(void *unused)
{
    MPI_Barrier(WORLD); /* other thread */
    return unused;
}

/* Charm++ 1858 */
static void has_communication_thread(void)
{
    pthread_t thread;

    if (is_fixed()) {
        communicate(NULL);
    } else {
        pthread_create(&thread, NULL, communicate, NULL);
        pthread_join(thread, NULL);
    }
}

static void reads_without_sync(void)
{
    int own = rank + 1, next = 0;
    MPI_File file;

    MPI_File_open(WORLD, "shared.bin", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at(file, rank * (MPI_Offset)sizeof(own), &own, 1, MPI_INT,
                      MPI_STATUS_IGNORE); /* cached */
    if (is_fixed()) {
        MPI_File_sync(file);
    }
    MPI_Barrier(WORLD);
    if (is_fixed()) {
        MPI_File_sync(file);
    }
    MPI_File_read_at(file, (rank + 1) % size * (MPI_Offset)sizeof(own), &next, 1, MPI_INT,
                     MPI_STATUS_IGNORE);
    require(next == (rank + 1) % size + 1);
    MPI_File_close(&file);
}

/* It refuses 4 ranks, and with 3 its ring needs buffering. */
static void depends_on_ranks(void)
{
    bool sends_first = rank % 2 == 0 || size == 3;

    require(size != 4);
    if (sends_first) {
        send_to((rank + 1) % size, 0, 8, WORLD);
    }
    receive_from((rank + size - 1) % size, 0, WORLD);
    if (!sends_first) {
        send_to((rank + 1) % size, 0, 8, WORLD);
    }
}

/* Every rank gives up after an hour, which is its own choice. */
static void has_timeout(void)
{
    double start = MPI_Wtime();

    for (int i = 0; i < STEPS; i++) {
        step();
        require(MPI_Wtime() - start < 3600);
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        CASE(all_make_folder),
        CASE(meets_only_if_missing),
        CASE(refuses_old_results),
        CASE(reads_after_writing),
        CASE(cleans_up_early),
        CASE(writes_into_new_folder),
        CASE(shares_temporary_folder),
        CASE(stops_at_wall_time),
        CASE(saves_by_the_clock),
        CASE(has_large_tag),
        CASE(counts_tags_up),
        CASE(duplicates_for_each_file),
        CASE(keeps_shared_windows),
        CASE(keeps_groups),
        {"has_communication_thread", has_communication_thread, MPI_THREAD_FUNNELED},
        CASE(reads_without_sync),
        CASE(depends_on_ranks),
        CASE(has_timeout)};

    return RUN_CASES(cases);
}
