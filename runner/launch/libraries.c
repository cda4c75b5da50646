#include "runner/launch/libraries.h"

#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/launch/launcher.h"
#include "runner/launch/machine.h"
#include "runner/layout/install.h"
#include "runner/places/module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_FOLDERS                                                                             \
    "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64"

/* The answer of `ask` for this path, which lasts for good. A sweep asks for each trial. */
static const char *remembered(GHashTable **answers, char *(*ask)(const char *path),
                              const char *path)
{
    *answers = *answers ? *answers : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!g_hash_table_contains(*answers, path)) {
        g_hash_table_insert(*answers, g_strdup(path), ask(path));
    }
    return or_empty(g_hash_table_lookup(*answers, path));
}

static char *ask_loader(const char *path)
{
    return process_output((char *[]){"ldd", (char *)path, NULL});
}

/* With `prefix`, only those whose names start so. A Python wheel adds a hash to each name. */
static void add_libraries(const char *path, const char *prefix, strings_t *libraries)
{
    static GHashTable *answers;
    g_auto(GStrv) lines = g_strsplit(remembered(&answers, ask_loader, path), "\n", -1);

    for (char **line = lines; *line; line++) {
        char *start = strstr(*line, " => /"), *end = g_strrstr(*line, " (0x");

        if (start && end > start && g_str_has_prefix(g_strchug(*line), prefix)) {
            start = strstr(*line, " => /") + strlen(" => ");
            *g_strrstr(*line, " (0x") = '\0';
            strings_add_once(libraries, start);
        }
    }
}

static char *locate(const char *word, const char *directory)
{
    g_autofree char *path = g_canonicalize_filename(word, directory);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path)
                                                     : g_find_program_in_path(word);
}

strings_t libraries_and_files(const schedule_t *schedule)
{
    size_t program = launcher_program(schedule);
    strings_t files = {0};

    for (size_t i = program; i < schedule->argv.count; i++) {
        g_autofree char *path = locate(schedule->argv.items[i], schedule->directory);

        if (path) {
            strings_add_once(&files, path);
        }
        if (path && g_file_test(path, G_FILE_TEST_IS_EXECUTABLE)) {
            add_libraries(path, "", &files);
        }
    }
    return files;
}

/* The loader knows best, but Open MPI may load UCX only through a plug-in. Empty if it is unknown.
 */
static char *find_ucx(const schedule_t *schedule, const char *name)
{
    static const char *const mpi_parts[] = {"libmpi.so", "openmpi/mca_pml_ucx.so"};
    g_autofree char *program =
        schedule->argv.count
            ? locate(schedule->argv.items[launcher_program(schedule)], schedule->directory)
            : NULL;
    g_autofree char *mpi = machine_mpi_libraries(schedule_mpirun(schedule));
    g_autofree char *search =
        g_strconcat(or_empty(getenv("LD_LIBRARY_PATH")), ":", SYSTEM_FOLDERS, NULL);
    g_auto(GStrv) folders = g_strsplit(search, ":", -1);
    OWNED_STRINGS strings_t found = {0};

    if (program) {
        add_libraries(program, name, &found);
    }
    for (size_t i = 0; mpi && !found.count && i < G_N_ELEMENTS(mpi_parts); i++) {
        g_autofree char *part = g_build_filename(mpi, mpi_parts[i], NULL);

        add_libraries(part, name, &found);
    }
    for (char **folder = folders; *folder && !found.count; folder++) {
        g_autofree char *path = g_strdup_printf("%s/%s.so.0", *folder, name);

        if (access(path, R_OK) == 0) {
            strings_add(&found, path);
        }
    }
    return g_strdup(found.count ? *found.items : "");
}

static char *ask_debug_info(const char *path)
{
    g_autoptr(module_t) module = module_open(path);

    return g_strdup(module->dwfl && dwfl_module_getdwarf(module->dwfl, &(Dwarf_Addr){0}) ? "yes"
                                                                                         : "");
}

bool libraries_ucx_has_debug_info(const schedule_t *schedule)
{
    static GHashTable *answers;
    g_autofree char *path = find_ucx(schedule, "libuct");

    return *remembered(&answers, ask_debug_info, path);
}

/* The name may be part of a symbol's, in any case, as in Fortran. */
static bool section_imports(Elf *elf, Elf_Scn *section, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *symbols = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM
                            ? elf_getdata(section, NULL)
                            : NULL;

    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF &&
            strcasestr(or_empty(elf_strptr(elf, header.sh_link, symbol.st_name)), name)) {
            return true;
        }
    }
    return false;
}

static bool file_imports(const char *path, const char *name)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool imports = false;

    if (descriptor < 0) {
        return false;
    }
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; !imports && (section = elf_nextscn(elf, section));) {
        imports = section_imports(elf, section, name);
    }
    elf_end(elf);
    close(descriptor);
    return imports;
}

static char *ask_shared_windows(const char *path)
{
    enum { LONGEST_SCRIPT = 1 << 20 };
    g_autofree char *script =
        g_str_has_suffix(path, ".py") ? file_read(path, LONGEST_SCRIPT, NULL) : NULL;
    /* MPI's own bindings import every call. */
    bool uses = script ? strstr(script, ".Allocate_shared") != NULL
                       : !g_str_has_prefix(text_base_name(path), "libmpi") &&
                             file_imports(path, "mpi_win_allocate_shared");

    return g_strdup(uses ? "yes" : "");
}

bool libraries_use_shared_windows(const schedule_t *schedule)
{
    static GHashTable *answers;
    OWNED_STRINGS strings_t files = libraries_and_files(schedule);
    bool uses = false;

    EACH (path, files) {
        uses = uses || *remembered(&answers, ask_shared_windows, *path);
    }
    return uses;
}

/* In a child, since UCX changes the process that loads it. */
static char *ask_release(const char *path)
{
    char release[32] = "";
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;

    if (child == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        setenv("UCX_MEM_EVENTS", "n", 1);

        void *library = dlopen(path, RTLD_LAZY);
        const char *(*version)(void) =
            library ? (const char *(*)(void))dlsym(library, "ucp_get_version_string") : NULL;
        dprintf(ends[1], "%s", version ? version() : "");
        _exit(0);
    }
    if (child > 0) {
        close(ends[1]);
        (void)!read(ends[0], release, sizeof(release) - 1);
        close(ends[0]);
        waitpid(child, NULL, 0);
    }
    return g_strdup(release);
}

static bool mentions_library_path(const strings_t *words)
{
    bool mentions = false;

    EACH (word, *words) {
        mentions = mentions || g_str_has_prefix(*word, "LD_LIBRARY_PATH");
    }
    return mentions;
}

bool libraries_ucx_is_our_release(const schedule_t *schedule)
{
    static GHashTable *answers;
    g_autofree char *note = install_path(UCX_DIR "/release");
    g_autofree char *ours = file_read(note, PATH_MAX, NULL);

    /* A job that sets its own path may have any UCX there, and ours would come before it. */
    if (!ours || mentions_library_path(&schedule->argv) ||
        mentions_library_path(&schedule->launcher_options) ||
        mentions_library_path(&schedule->environment)) {
        return false;
    }

    g_autofree char *theirs = find_ucx(schedule, "libucp");
    return strcmp(text_base_name(theirs), "libucp.so.0") == 0 &&
           strcmp(remembered(&answers, ask_release, theirs), g_strchomp(ours)) == 0;
}
