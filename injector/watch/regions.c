#include "injector/watch/regions.h"

#include "arch/arch.h"
#include "injector/runtime/symbols.h"
#include "injector/watch/pages.h"
#include "protocol/hash.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_REGIONS = 1024,
    MOST_OF_A_SITE = 64,
    /* A larger region has keys on its first and last pages, and on some between them. */
    PIECE_PAGES = 128,
    MOST_EXEMPT = 2048,
    CONTROL_BLOCK_BELOW = 256,
    CONTROL_BLOCK_ABOVE = 2560
};

typedef enum { KEY_NONE, KEY_NO_STORE, KEY_NO_ACCESS, KEY_KINDS } key_kind_t;

uint32_t regions_key_mask, regions_denial;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int keys[KEY_KINDS], protection = PROT_READ | PROT_WRITE;
static region_t *regions[MOST_REGIONS];
static _Atomic size_t count;
static bool has_keys, has_pages;
static byte_run_t exempt[MOST_EXEMPT]; /* in pages */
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

static bool take_keys(void)
{
    keys[KEY_NO_STORE] = pkey_alloc(0, 0);
    keys[KEY_NO_ACCESS] = pkey_alloc(0, 0);
    if (keys[KEY_NO_STORE] < 0 || keys[KEY_NO_ACCESS] < 0) {
        return false;
    }
    regions_key_mask = 3U << 2 * keys[KEY_NO_STORE] | 3U << 2 * keys[KEY_NO_ACCESS];
    regions_denial = (uint32_t)PKEY_DISABLE_WRITE << 2 * keys[KEY_NO_STORE] |
                     (uint32_t)PKEY_DISABLE_ACCESS << 2 * keys[KEY_NO_ACCESS];
    return true;
}

bool regions_start(watch_means_t means)
{
    dl_iterate_phdr(allow_code_on_stacks, NULL);
    has_keys = arch_has_traps && means == WATCH_BY_KEYS && take_keys();
    has_pages = arch_has_traps && means == WATCH_BY_PAGES && pages_start(protection);
    return has_keys || has_pages;
}

static void deny(byte_run_t pages, key_kind_t kind)
{
    if (has_keys) {
        pkey_mprotect((void *)(pages.start * PAGE), (size_t)(pages.end - pages.start) * PAGE,
                      protection, keys[kind]);
    } else {
        pages_set(pages, kind == KEY_NONE       ? protection
                         : kind == KEY_NO_STORE ? protection & ~PROT_WRITE
                                                : PROT_NONE);
    }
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
        paint(kinds, piece, exempt[i].start, exempt[i].end, KEY_NONE);
    }
    for (int64_t first = 0, end = 0; first < piece.end - piece.start; first = end) {
        while (end < piece.end - piece.start && kinds[end] == kinds[first]) {
            end++;
        }
        deny((byte_run_t){piece.start + first, piece.start + end}, kinds[first]);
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
        if ((has_keys || has_pages) && !own->is_for_frees) {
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

bool regions_is_void(const region_t *region)
{
    pthread_mutex_lock(&lock);

    bool is_void = region->is_void;
    pthread_mutex_unlock(&lock);
    return is_void;
}

void regions_mark_freed_send(region_t *region, uint32_t send)
{
    pthread_mutex_lock(&lock);
    for (; region; region = region->frame) {
        region->freed_send = send;
    }
    pthread_mutex_unlock(&lock);
}

void regions_void_freed_send(uint32_t send)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++) {
        if (regions[i]->freed_send == send) {
            make_void(regions[i]);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void set_exempt(uintptr_t start, uintptr_t end, bool is_exempt)
{
    byte_run_t pages = {(int64_t)start / PAGE, (int64_t)end / PAGE + 1};
    size_t place = 0;

    while (place < exempt_count &&
           (exempt[place].start != pages.start || exempt[place].end != pages.end)) {
        place++;
    }
    if (!is_exempt && place < exempt_count) {
        exempt[place] = exempt[--exempt_count];
    } else if (is_exempt && exempt_count < MOST_EXEMPT) {
        exempt[exempt_count++] = pages;
    }
}

void regions_exempt_thread(const void *variable, bool is_exempt)
{
    uintptr_t block = (uintptr_t)pthread_self();

    pthread_mutex_lock(&lock);
    set_exempt(block - CONTROL_BLOCK_BELOW, block + CONTROL_BLOCK_ABOVE, is_exempt);
    if (has_pages) {
        set_exempt((uintptr_t)variable, (uintptr_t)variable, is_exempt);
    }
    pthread_mutex_unlock(&lock);
}
