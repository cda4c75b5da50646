#include "runner/sweep/programs.h"

#include "runner/base/files.h"
#include "runner/base/schema.h"
#include "runner/sweep/store.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A larger file that has no build id goes by its size and time. */
enum { LARGEST_HASHED = 16 << 20 };

typedef struct {
    char *path, *identity;
} program_t;

typedef struct {
    LIST_OF(program_t) programs;
} programs_t;

#define SELF program_t
static const schema_t program_schema = SCHEMA(VALUE(path, 0), VALUE(identity, 0));
#undef SELF
#define SELF programs_t
static const schema_t programs_schema = SCHEMA(STRUCTS(programs, program_schema, 0));
#undef SELF

static void programs_clear(programs_t *list)
{
    schema_clear(&programs_schema, list);
}

#define OWNED_PROGRAMS __attribute__((cleanup(programs_clear)))

static char *build_id_of(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_version(EV_CURRENT) && file >= 0 ? elf_begin(file, ELF_C_READ_MMAP, NULL) : NULL;
    const void *id;
    ssize_t size = elf && elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    char *text = size > 0 ? g_base64_encode(id, (size_t)size) : NULL;

    elf_end(elf);
    if (file >= 0) {
        close(file);
    }
    return text;
}

/* NULL if there is no such file. */
static char *identity_of(const char *path)
{
    struct stat status;
    size_t size;

    if (stat(path, &status) != 0) {
        return NULL;
    }

    char *id = build_id_of(path);
    g_autofree char *data =
        id || status.st_size > LARGEST_HASHED ? NULL : file_read(path, LARGEST_HASHED, &size);
    return id     ? id
           : data ? g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)data, size)
                  : g_strdup_printf("%jd bytes at %jd.%ld", (intmax_t)status.st_size,
                                    (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static programs_t load(const char *sweep_dir)
{
    programs_t list = {0};
    problem_t none_yet;

    schema_load(sweep_dir, PROGRAMS_FILE, &programs_schema, &list, &none_yet);
    return list;
}

static const program_t *find(const programs_t *list, const char *path)
{
    EACH (program, list->programs) {
        if (strcmp(program->path, path) == 0) {
            return program;
        }
    }
    return NULL;
}

bool programs_add(const char *sweep_dir, const strings_t *paths, problem_t *problem)
{
    OWNED_PROGRAMS programs_t list = load(sweep_dir);

    EACH (path, *paths) {
        char *identity = find(&list, *path) ? NULL : identity_of(*path);

        if (identity) {
            *PUSH(list.programs) = (program_t){g_strdup(*path), identity};
        }
    }
    return schema_save(sweep_dir, PROGRAMS_FILE, &programs_schema, &list, problem);
}

bool programs_are_unchanged(const char *sweep_dir, problem_t *problem)
{
    OWNED_PROGRAMS programs_t list = load(sweep_dir);

    EACH (program, list.programs) {
        g_autofree char *now = identity_of(program->path);

        if (g_strcmp0(now, program->identity) != 0) {
            return fail(problem,
                        "%s has changed since the sweep in %s began, so its trials say nothing of "
                        "this job: sweep again without --resume",
                        program->path, sweep_dir);
        }
    }
    return true;
}

bool programs_agree(const char *sweep_dir, const char *other_dir, problem_t *problem)
{
    OWNED_PROGRAMS programs_t ours = load(sweep_dir);
    OWNED_PROGRAMS programs_t theirs = load(other_dir);

    EACH (program, ours.programs) {
        const program_t *other = find(&theirs, program->path);

        if (other && strcmp(other->identity, program->identity) != 0) {
            return fail(problem, "the shards have tested different builds of %s", program->path);
        }
    }
    return true;
}
