#include "runner/places/module.h"

#include <stdlib.h>
#include <sys/stat.h>

static int compare_functions(const void *a, const void *b)
{
    return COMPARE(((const function_t *)a)->start, ((const function_t *)b)->start);
}

module_t *module_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    module_t *module = g_new0(module_t, 1);

    unsetenv("DEBUGINFOD_URLS"); /* a job must not wait for the network */
    module->session = dwfl_begin(&callbacks);
    module->dwfl = dwfl_report_elf(module->session, path, path, -1, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    for (int i = module->dwfl ? dwfl_module_getsymtab(module->dwfl) : 0; i-- > 1;) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(module->dwfl, i, &symbol, &address, &section, NULL, NULL);

        if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && section != SHN_UNDEF &&
            symbol.st_size) {
            *PUSH(module->functions) = (function_t){name, address, symbol.st_size};
        }
    }
    sort(module->functions.items, module->functions.count, sizeof(function_t), compare_functions);
    return module;
}

void module_close(module_t *module)
{
    dwfl_end(module->session);
    g_free(module->functions.items);
    g_free(module);
}

static int compare_with_function(const void *address, const void *item)
{
    const function_t *function = item;
    uint64_t wanted = *(const uint64_t *)address;

    return wanted < function->start ? -1 : wanted >= function->start + function->size;
}

const function_t *module_function_at(const module_t *module, uint64_t address)
{
    return module->functions.count
               ? bsearch(&address, module->functions.items, module->functions.count,
                         sizeof(function_t), compare_with_function)
               : NULL;
}

const uint8_t *module_code(const module_t *module, const function_t *function)
{
    Dwarf_Addr offset = function->start, bias;
    Elf_Scn *section = dwfl_module_address_section(module->dwfl, &offset, &bias);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    return data && data->d_buf && offset + function->size <= data->d_size
               ? (const uint8_t *)data->d_buf + offset
               : NULL;
}

const module_t *module_cached(const char *path)
{
    static GHashTable *modules;
    struct stat status = {0};

    (void)stat(path, &status);

    /* The time tells a program from its rebuilt self. */
    g_autofree char *key = g_strdup_printf("%jd.%ld %s", (intmax_t)status.st_mtim.tv_sec,
                                           status.st_mtim.tv_nsec, path);

    modules = modules ? modules : g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(modules, key)) {
        g_hash_table_insert(modules, g_strdup(key),
                            module_open(S_ISREG(status.st_mode) ? path : ""));
    }
    return g_hash_table_lookup(modules, key);
}
