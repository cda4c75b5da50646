#include "injector/mpi/weak.h"

#include "injector/runtime/symbols.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_REFERENCES = 256 };

typedef struct {
    struct {
        void **slot;
        const char *name;
        bool is_read_only;
    } items[MOST_REFERENCES];
    size_t count;
} references_t;

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *module, uint32_t type)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == type) {
            return &module->dlpi_phdr[i];
        }
    }
    return NULL;
}

static bool is_mpi_name(const char *name)
{
    return strncmp(name + (*name == 'P'), "MPI_", strlen("MPI_")) == 0;
}

/* The loader has made the addresses in a module's dynamic section absolute. */
static int list_references(struct dl_phdr_info *module, size_t size, void *context)
{
    const ElfW(Phdr) *dynamic = segment_of(module, PT_DYNAMIC),
                     *fixed = segment_of(module, PT_GNU_RELRO);
    references_t *references = context;
    uintptr_t tables[DT_NUM] = {0};

    (void)size;
    for (const ElfW(Dyn) *entry = dynamic ? (ElfW(Dyn) *)(module->dlpi_addr + dynamic->p_vaddr)
                                          : NULL;
         entry && entry->d_tag; entry++) {
        tables[entry->d_tag < DT_NUM ? entry->d_tag : 0] = entry->d_un.d_val;
    }

    const ElfW(Rela) *relocations = (const ElfW(Rela) *)tables[DT_RELA];
    for (size_t i = 0; i < tables[DT_RELASZ] / sizeof(*relocations); i++) {
        const ElfW(Sym) *symbol =
            (const ElfW(Sym) *)tables[DT_SYMTAB] + ELF64_R_SYM(relocations[i].r_info);
        const char *name = (const char *)tables[DT_STRTAB] + symbol->st_name;

        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            is_mpi_name(name) && references->count < MOST_REFERENCES) {
            __typeof__(*references->items) *item = &references->items[references->count++];

            item->slot = (void **)(module->dlpi_addr + relocations[i].r_offset);
            item->name = name;
            item->is_read_only = fixed && relocations[i].r_offset - fixed->p_vaddr < fixed->p_memsz;
        }
    }
    return 0;
}

void weak_references_clear(void)
{
    size_t page_size = (size_t)getpagesize();
    references_t references;

    references.count = 0;
    dl_iterate_phdr(list_references, &references);
    for (size_t i = 0; i < references.count; i++) {
        void **slot = references.items[i].slot, *page = (void *)((uintptr_t)slot & -page_size);

        if (*slot && symbol_is_in(*slot, "libchaos") && !symbol_next(references.items[i].name) &&
            mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
            *slot = NULL;
            mprotect(page, page_size,
                     references.items[i].is_read_only ? PROT_READ : PROT_READ | PROT_WRITE);
        }
    }
}
