#include "injector/program/image.h"

#include "injector/runtime/pointer_map.h"

#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_CLEARED_BY_HAND = 32 * PAGE };

typedef struct {
    char *start, *end;
} span_t;

typedef void constructor_t(int argc, char **argv, char **environment);

static struct dl_phdr_info program;
static uintptr_t dynamic[DT_NUM];
static char *saved;    /* the initialised part of each writable segment, one after another */
static span_t *spared; /* in order: what belongs to the loader or to a library */
static size_t spared_count;

static int take_first(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    program = *module;
    return 1;
}

#define EACH_SEGMENT(segment, type)                                                                \
    for (const Elf64_Phdr *segment = program.dlpi_phdr;                                            \
         segment < program.dlpi_phdr + program.dlpi_phnum; segment++)                              \
        if (segment->p_type == (type))

static char *at(uintptr_t linked)
{
    return (char *)(program.dlpi_addr + linked);
}

static void spare(char *start, size_t size)
{
    spared[spared_count++] = (span_t){start, start + size};
}

static int compare_spans(const void *first, const void *second)
{
    const span_t *a = first, *b = second;

    return (a->start > b->start) - (a->start < b->start);
}

/* A library's variable that the program names, such as ompi_mpi_comm_world, lives in the program's
 * own segment. The loader has made the addresses of these tables absolute. */
static void find_spared(void)
{
    const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic[DT_RELA];
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic[DT_SYMTAB];
    size_t count = dynamic[DT_RELASZ] / sizeof(*relocations);

    spared = allocate((count + program.dlpi_phnum + 1) * sizeof(*spared));
    for (size_t i = 0; i < count; i++) {
        if (ELF64_R_TYPE(relocations[i].r_info) == R_X86_64_COPY) {
            spare(at(relocations[i].r_offset), symbols[ELF64_R_SYM(relocations[i].r_info)].st_size);
        }
    }
    EACH_SEGMENT(segment, PT_GNU_RELRO)
    {
        spare(at(segment->p_vaddr), segment->p_memsz);
    }
    if (dynamic[DT_PLTGOT]) {
        spare((char *)dynamic[DT_PLTGOT],
              (3 + dynamic[DT_PLTRELSZ] / sizeof(*relocations)) * sizeof(void *));
    }
    qsort(spared, spared_count, sizeof(*spared), compare_spans);
}

void image_save(void)
{
    size_t size = 0;

    dl_iterate_phdr(take_first, NULL);
    EACH_SEGMENT(segment, PT_DYNAMIC)
    {
        for (const Elf64_Dyn *entry = (const Elf64_Dyn *)at(segment->p_vaddr); entry->d_tag;
             entry++) {
            if (entry->d_tag < DT_NUM) {
                dynamic[entry->d_tag] = entry->d_un.d_val;
            }
        }
    }
    find_spared();
    EACH_SEGMENT(segment, PT_LOAD)
    {
        size += segment->p_flags & PF_W ? segment->p_filesz : 0;
    }

    char *next = saved = allocate(size + 1);
    EACH_SEGMENT(segment, PT_LOAD)
    {
        next = mempcpy(next, at(segment->p_vaddr), segment->p_flags & PF_W ? segment->p_filesz : 0);
    }
}

void image_destruct(void)
{
    for (size_t i = dynamic[DT_FINI_ARRAYSZ] / sizeof(void *); i-- > 0;) {
        ((void (**)(void))at(dynamic[DT_FINI_ARRAY]))[i]();
    }
}

/* A large array is seldom all touched, so the kernel does it faster. */
static void clear(char *start, char *end)
{
    char *first = start + -(uintptr_t)start % PAGE, *last = end - (uintptr_t)end % PAGE;

    if (end - start > MOST_CLEARED_BY_HAND &&
        madvise(first, (size_t)(last - first), MADV_DONTNEED) == 0) {
        memset(start, 0, (size_t)(first - start));
        start = last;
    }
    memset(start, 0, (size_t)(end - start));
}

/* With no `from`, to zeros. */
static void restore(span_t whole, const char *from)
{
    char *start = whole.start;

    for (size_t i = 0; i <= spared_count && start < whole.end; i++) {
        char *end = i < spared_count && spared[i].start < whole.end ? spared[i].start : whole.end;

        if (end > start && from) {
            memcpy(start, from + (start - whole.start), (size_t)(end - start));
        } else if (end > start) {
            clear(start, end);
        }
        start = i < spared_count && spared[i].end > start ? spared[i].end : start;
    }
}

void image_restore(int argc, char **argv)
{
    const char *next = saved;

    EACH_SEGMENT(segment, PT_LOAD)
    {
        char *start = at(segment->p_vaddr), *zeros = start + segment->p_filesz;

        if (segment->p_flags & PF_W) {
            restore((span_t){start, zeros}, next);
            restore((span_t){zeros, start + segment->p_memsz}, NULL);
            next += segment->p_filesz;
        }
    }
    EACH_SEGMENT(segment, PT_TLS)
    {
        memset(mempcpy(program.dlpi_tls_data, at(segment->p_vaddr), segment->p_filesz), 0,
               segment->p_memsz - segment->p_filesz);
    }
    for (size_t i = 0; i < dynamic[DT_INIT_ARRAYSZ] / sizeof(void *); i++) {
        ((constructor_t **)at(dynamic[DT_INIT_ARRAY]))[i](argc, argv, environ);
    }
}
