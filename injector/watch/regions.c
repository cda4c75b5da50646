#include "injector/watch/regions.h"

#include "arch/arch.h"
#include "injector/runtime/symbols.h"
#include "protocol/hash.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE = 4096, /* wherever there are keys */
    MOST_REGIONS = 1024,
    MOST_OF_A_SITE = 64,
    /* A larger region has keys on its first and last pages, and on some between them. */
    PIECE_PAGES = 128,
    MOST_EXEMPT = 1024,
    CONTROL_BLOCK_BELOW = 256,
    CONTROL_BLOCK_ABOVE = 2560
};

typedef enum { KEY_NONE, KEY_NO_STORE, KEY_NO_ACCESS, KEY_KINDS } key_kind_t;

uint32_t regions_key_mask, regions_denial;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int keys[KEY_KINDS], protection = PROT_READ | PROT_WRITE;
static region_t *regions[MOST_REGIONS];
static _Atomic size_t count;
static uintptr_t exempt[MOST_EXEMPT];
static size_t exempt_count;

static int allow_code_on_stacks(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_GNU_STACK && module->dlpi_phdr[i].p_flags & PF_X) {
            protection |= PROT_EXEC;
        }
    }
    return 0;
}

bool regions_take_keys(void)
{
    keys[KEY_NO_STORE] = arch_has_traps ? pkey_alloc(0, 0) : -1;
    keys[KEY_NO_ACCESS] = arch_has_traps ? pkey_alloc(0, 0) : -1;
    if (keys[KEY_NO_STORE] < 0 || keys[KEY_NO_ACCESS] < 0) {
        return false;
    }
    regions_key_mask = 3U << 2 * keys[KEY_NO_STORE] | 3U << 2 * keys[KEY_NO_ACCESS];
    regions_denial = (uint32_t)PKEY_DISABLE_WRITE << 2 * keys[KEY_NO_STORE] |
                     (uint32_t)PKEY_DISABLE_ACCESS << 2 * keys[KEY_NO_ACCESS];
    dl_iterate_phdr(allow_code_on_stacks, NULL);
    return true;
}

static void paint(uint8_t *kinds, byte_run_t piece, int64_t first, int64_t end, key_kind_t kind)
{
    for (int64_t page = first > piece.start ? first : piece.start; page < end && page < piece.end;
         page++) {
        uint8_t *painted = &kinds[page - piece.start];

        *painted = kind == KEY_NONE || kind > *painted ? (uint8_t)kind : *painted;
    }
}

/* Gives each page the strictest key that a region on it needs. */
static void set_keys(byte_run_t piece)
{
    uint8_t kinds[REGION_PIECES * PIECE_PAGES] = {0};

    for (size_t i = 0; i < count; i++) {
        for (int k = 0; k < REGION_PIECES && !regions[i]->is_void; k++) {
            paint(kinds, piece, regions[i]->pieces[k].start, regions[i]->pieces[k].end,
                  regions[i]->use == REGION_SOURCE ? KEY_NO_STORE : KEY_NO_ACCESS);
        }
    }
    for (size_t i = 0; i < exempt_count; i++) {
        paint(kinds, piece, (int64_t)(exempt[i] - CONTROL_BLOCK_BELOW) / PAGE,
              (int64_t)(exempt[i] + CONTROL_BLOCK_ABOVE) / PAGE + 1, KEY_NONE);
    }
    for (int64_t first = 0, end = 0; first < piece.end - piece.start; first = end) {
        while (end < piece.end - piece.start && kinds[end] == kinds[first]) {
            end++;
        }
        pkey_mprotect((void *)((piece.start + first) * PAGE), (size_t)(end - first) * PAGE,
                      protection, keys[kinds[first]]);
    }
}

static void set_all_keys(const region_t *region)
{
    for (int i = 0; i < REGION_PIECES; i++) {
        if (region->pieces[i].end) {
            set_keys(region->pieces[i]);
        }
    }
}

/* Setting a key sets the protection too, so only pages that can be written get one. */
static void choose_pieces(region_t *region)
{
    static uint64_t draw;
    int64_t first = (int64_t)region->start / PAGE, end = (int64_t)(region->end - 1) / PAGE + 1;
    int64_t spare = end - first - (int64_t)REGION_PIECES * PIECE_PAGES;

    region->is_whole = spare <= 0;
    region->pieces[0] = (byte_run_t){first, region->is_whole ? end : first + PIECE_PAGES};
    if (!region->is_whole) {
        int64_t middle =
            first + PIECE_PAGES + (int64_t)(hash_mix(++draw, region->site) % (uint64_t)(spare + 1));

        region->pieces[1] = (byte_run_t){middle, middle + PIECE_PAGES};
        region->pieces[2] = (byte_run_t){end - PIECE_PAGES, end};
    }
    for (byte_run_t *piece = region->pieces; piece < region->pieces + REGION_PIECES; piece++) {
        if (piece->end && syscall(SYS_madvise, piece->start * PAGE,
                                  (piece->end - piece->start) * PAGE, MADV_POPULATE_WRITE) != 0) {
            *piece = (byte_run_t){0};
            region->is_whole = false;
        }
    }
}

region_t *regions_add(const region_t *region)
{
    region_t *own = malloc(sizeof(*own));
    size_t of_its_site = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++) {
        of_its_site += regions[i]->site == region->site;
    }
    if (own && count < MOST_REGIONS && of_its_site < MOST_OF_A_SITE) {
        *own = *region;
        own->start = own->base + (own->runs ? (uintptr_t)own->runs[0].start : 0);
        own->end =
            own->base + (own->runs ? (uintptr_t)own->runs[own->run_count - 1].end : own->size);
        regions[count++] = own;
        if (regions_key_mask && !own->is_for_frees) {
            choose_pieces(own);
            set_all_keys(own);
        }
    } else {
        free(own);
        free(region->runs);
        own = NULL;
    }
    pthread_mutex_unlock(&lock);
    return own;
}

static void make_void(region_t *region)
{
    if (!region->is_void) {
        region->is_void = true;
        set_all_keys(region);
    }
}

void regions_remove(region_t *region)
{
    size_t place = 0;

    pthread_mutex_lock(&lock);
    make_void(region);
    while (regions[place] != region) {
        place++;
    }
    regions[place] = regions[--count];
    pthread_mutex_unlock(&lock);
    free(region->runs);
    free(region);
}

size_t regions_count(void)
{
    return RELAXED(count);
}

static bool has_byte(const region_t *region, uintptr_t start, uintptr_t end)
{
    size_t low = 0, high = region->run_count;

    if (region->is_void || start >= region->end || end <= region->start) {
        return false;
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        bool is_before = region->base + (uintptr_t)region->runs[middle].end <= start;

        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return !region->runs || region->base + (uintptr_t)region->runs[low].start < end;
}

size_t regions_find(uintptr_t start, uintptr_t end, region_t *found, size_t room)
{
    size_t found_count = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count && found_count < room; i++) {
        if (has_byte(regions[i], start, end)) {
            found[found_count++] = *regions[i];
        }
    }
    pthread_mutex_unlock(&lock);
    return found_count;
}

void regions_void(uintptr_t start, uintptr_t end)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++) {
        if (start < regions[i]->end && regions[i]->start < end) {
            make_void(regions[i]);
        }
    }
    pthread_mutex_unlock(&lock);
}

void regions_void_pages(uintptr_t start, uintptr_t end)
{
    regions_void(start / PAGE * PAGE, (end + PAGE - 1) / PAGE * PAGE);
}

void regions_exempt_thread(bool is_exempt)
{
    uintptr_t block = (uintptr_t)pthread_self();

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < exempt_count; i++) {
        exempt[i] = exempt[i] == block ? exempt[--exempt_count] : exempt[i];
    }
    if (is_exempt && exempt_count < MOST_EXEMPT) {
        exempt[exempt_count++] = block;
    }
    pthread_mutex_unlock(&lock);
}
