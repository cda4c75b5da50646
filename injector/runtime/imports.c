#include "injector/runtime/imports.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    void (*visit)(const import_t *import, void *context);
    void *context;
} visitor_t;

static const ElfW(Phdr) *
    segment_of(const struct dl_phdr_info *module, uint32_t type, uintptr_t holding)
{
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type == type &&
            (!holding || holding - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)) {
            return segment;
        }
    }
    return NULL;
}

static void visit_table(const struct dl_phdr_info *module, const uintptr_t *tables, int table,
                        int size, const visitor_t *visitor)
{
    const ElfW(Rela) *relocations = (const ElfW(Rela) *)tables[table];

    for (size_t i = 0; i < tables[size] / sizeof(*relocations); i++) {
        const ElfW(Sym) *symbol =
            (const ElfW(Sym) *)tables[DT_SYMTAB] + ELF64_R_SYM(relocations[i].r_info);
        void **slot = (void **)(module->dlpi_addr + relocations[i].r_offset);

        if (symbol->st_name && symbol->st_shndx == SHN_UNDEF) {
            visitor->visit(
                &(import_t){
                    .name = (const char *)tables[DT_STRTAB] + symbol->st_name,
                    .module = module->dlpi_name,
                    .slot = slot,
                    .is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK && table == DT_RELA,
                    .is_read_only = segment_of(module, PT_GNU_RELRO, (uintptr_t)slot) != NULL,
                    .is_unbound = table == DT_JMPREL && *slot &&
                                  segment_of(module, PT_LOAD, (uintptr_t)*slot)},
                visitor->context);
        }
    }
}

/* The loader has made the addresses in a module's dynamic section absolute. */
static int visit_module(struct dl_phdr_info *module, size_t size, void *visitor)
{
    const ElfW(Phdr) *dynamic = segment_of(module, PT_DYNAMIC, 0);
    uintptr_t tables[DT_NUM] = {0};

    (void)size;
    for (const ElfW(Dyn) *entry = dynamic ? (ElfW(Dyn) *)(module->dlpi_addr + dynamic->p_vaddr)
                                          : NULL;
         entry && entry->d_tag; entry++) {
        tables[entry->d_tag < DT_NUM ? entry->d_tag : 0] = entry->d_un.d_val;
    }
    visit_table(module, tables, DT_RELA, DT_RELASZ, visitor);
    visit_table(module, tables, DT_JMPREL, DT_PLTRELSZ, visitor);
    return 0;
}

void imports_visit(void (*visit)(const import_t *import, void *context), void *context)
{
    dl_iterate_phdr(visit_module, &(visitor_t){visit, context});
}

void import_replace(const import_t *import, void *function)
{
    size_t page_size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)import->slot & -page_size);

    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
        *import->slot = function;
        mprotect(page, page_size, import->is_read_only ? PROT_READ : PROT_READ | PROT_WRITE);
    }
}

static int read_generation(struct dl_phdr_info *module, size_t size, void *generation)
{
    (void)size;
    *(uint64_t *)generation = module->dlpi_adds;
    return 1;
}

uint64_t imports_generation(void)
{
    uint64_t generation = 0;

    dl_iterate_phdr(read_generation, &generation);
    return generation;
}
