#include "runner/report/drawings.h"

#include "runner/report/cases.h"

#include <stdlib.h>

enum {
    BOX_WIDTH = 170,
    BOX_HEIGHT = 54,
    BOX_STEP = 200,
    BOX_TOP = 44,
    MOST_BOXES = 12,
    LANE_HEIGHT = 30,
    LABEL_WIDTH = 70,
    PLOT_WIDTH = 900,
    MOST_MOMENTS = 64,
    MOST_LANES = 8
};

static void print_label(FILE *out, int x, int y, const char *attributes, const char *text)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\" %s>", x, y, attributes);
    print_markup(out, text);
    fputs("</text>\n", out);
}

/* Arrows to the right arch above the boxes; those to the left, below. */
static void draw_arrow(FILE *out, int from, int to)
{
    int y = to > from ? BOX_TOP : BOX_TOP + BOX_HEIGHT, out_of = to > from ? -1 : 1;
    int start = from * BOX_STEP + BOX_WIDTH / 2 - 20 * out_of,
        end = to * BOX_STEP + BOX_WIDTH / 2 + 20 * out_of;
    int rise = out_of * (28 + 6 * (abs(to - from) < 4 ? abs(to - from) : 4));

    fprintf(out,
            "<path d=\"M%d %d C%d %d %d %d %d %d\" fill=\"none\" stroke=\"#4a5568\" "
            "stroke-width=\"1.5\"/>\n"
            "<path d=\"M%d %d l-5 %d h10 z\" fill=\"#4a5568\"/>\n",
            start, y, start, y + rise, end, y + rise, end, y + 8 * out_of, end, y, 9 * out_of);
}

void draw_graph(FILE *out, const result_t *result)
{
    int count = (int)MIN(result->graph.count, MOST_BOXES);

    fprintf(out,
            "<svg class=\"graph\" role=\"img\" aria-label=\"wait-for graph\" width=\"%d\" "
            "viewBox=\"-1 0 %d %d\">\n",
            count * BOX_STEP, count * BOX_STEP, 2 * BOX_TOP + BOX_HEIGHT);
    for (int i = 0; i < count; i++) {
        const graph_node_t *node = &result->graph.items[i];
        bool is_culprit = *node->cause;
        g_autofree char *ranks = ranks_text(&node->ranks);
        g_autofree char *title =
            g_strdup_printf("rank%s %.18s", node->ranks.count > 1 ? "s" : "", ranks);
        int middle = i * BOX_STEP + BOX_WIDTH / 2;

        fprintf(out,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\" fill=\"%s\" "
                "stroke=\"%s\"/>\n",
                i * BOX_STEP, BOX_TOP, BOX_WIDTH, BOX_HEIGHT, is_culprit ? "#fde3e3" : "#f4f6f9",
                is_culprit ? "#dc3535" : "#aab2c0");
        print_label(out, middle, BOX_TOP + 16, "text-anchor=\"middle\" font-weight=\"bold\"",
                    title);
        print_label(out, middle, BOX_TOP + 31, "text-anchor=\"middle\"", node->op);
        print_label(out, middle, BOX_TOP + 46, "text-anchor=\"middle\" fill=\"#a11\"", node->cause);
        EACH (target, node->waits_for) {
            if (*target >= 0 && *target < count) {
                draw_arrow(out, i, *target);
            }
        }
    }
    fputs("</svg>\n", out);
}

static int compare_moments(const void *a, const void *b)
{
    return COMPARE(((const timeline_entry_t *)a)->seconds, ((const timeline_entry_t *)b)->seconds);
}

static void draw_moment(FILE *out, const timeline_entry_t *moment, int x, int y)
{
    bool is_message = moment->kind == MOMENT_SENT || moment->kind == MOMENT_RECEIVED;
    g_autofree char *title = g_strdup_printf("%.6f s: %s %s", moment->seconds,
                                             moment_kind_names[moment->kind], moment->what);

    if (is_message) {
        fprintf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"4\" stroke=\"#2b6cb0\" fill=\"%s\">", x, y,
                moment->kind == MOMENT_SENT ? "#2b6cb0" : "#fff");
    } else {
        fprintf(out, "<path d=\"M%d %d l7 7 l-7 7 l-7 -7 z\" fill=\"%s\">", x, y - 7,
                moment->kind == MOMENT_FAILURE     ? "#dc3535"
                : moment->kind == MOMENT_RECOVERED ? "#2f9e44"
                                                   : "#e8a317");
    }
    fputs("<title>", out);
    print_markup(out, title);
    fprintf(out, "</title></%s>\n", is_message ? "circle" : "path");
}

static int place_of(size_t index, size_t count)
{
    return LABEL_WIDTH + (int)((2 * index + 1) * PLOT_WIDTH / (2 * count));
}

/* From where a rank goes down to where it recovers, or else to the end. */
static void draw_outage(FILE *out, const timeline_entry_t *moments, size_t index, size_t count,
                        int y)
{
    size_t end = index;

    while (end + 1 < count &&
           !(moments[end].kind == MOMENT_RECOVERED && moments[end].rank == moments[index].rank)) {
        end++;
    }
    fprintf(
        out,
        "<rect class=\"outage\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#fde3e3\"/>\n",
        place_of(index, count), y - LANE_HEIGHT / 3, place_of(end, count) - place_of(index, count),
        2 * LANE_HEIGHT / 3);
}

/* The latest moments, and those of outages however early they are. Returns how many there are. */
static size_t keep_shown(timeline_entry_t *sorted, size_t total)
{
    size_t count = 0;

    for (size_t i = 0; i < total; i++) {
        if (i + MOST_MOMENTS >= total || sorted[i].kind >= MOMENT_DOWN) {
            sorted[count++] = sorted[i];
        }
    }
    return count;
}

/* Events are evenly spaced in their order: their times differ by factors of a
 * million, which no linear axis can show. */
void draw_timeline(FILE *out, const result_t *result)
{
    size_t total = result->timeline.count;
    g_autofree timeline_entry_t *sorted =
        g_memdup2(result->timeline.items, total * sizeof(*sorted));
    int64_t lanes[MOST_LANES];
    int lane_count = 0;

    EACH (moment, result->timeline) {
        int lane = 0;
        while (lane < lane_count && lanes[lane] != moment->rank) {
            lane++;
        }
        if (lane == lane_count && lane_count < MOST_LANES) {
            lanes[lane_count++] = moment->rank;
        }
    }
    sort(sorted, total, sizeof(*sorted), compare_moments);
    total = keep_shown(sorted, total);
    fprintf(out,
            "<svg class=\"timeline\" role=\"img\" aria-label=\"timeline\" width=\"%d\" viewBox=\"0 "
            "0 %d %d\">\n",
            LABEL_WIDTH + PLOT_WIDTH, LABEL_WIDTH + PLOT_WIDTH, lane_count * LANE_HEIGHT + 24);
    for (int lane = 0; lane < lane_count; lane++) {
        int y = lane * LANE_HEIGHT + LANE_HEIGHT / 2;
        g_autofree char *label = g_strdup_printf("rank %lld", (long long)lanes[lane]);
        print_label(out, 0, y + 4, "", label);
        fprintf(out, "<path d=\"M%d %d h%d\" stroke=\"#d5dae3\"/>\n", LABEL_WIDTH, y, PLOT_WIDTH);
        for (size_t i = 0; i < total; i++) {
            if (sorted[i].rank == lanes[lane] && sorted[i].kind == MOMENT_DOWN) {
                draw_outage(out, sorted, i, total, y);
            }
            if (sorted[i].rank == lanes[lane]) {
                draw_moment(out, &sorted[i], place_of(i, total), y);
            }
        }
    }
    g_autofree char *caption =
        g_strdup_printf("In order, from %.6f s to %.6f s. Filled: sent. Hollow: received. Amber: a "
                        "fault. Red: the failure. Shaded: an outage.",
                        sorted[0].seconds, sorted[total - 1].seconds);
    print_label(out, LABEL_WIDTH, lane_count * LANE_HEIGHT + 16, "fill=\"#4a5568\"", caption);
    fputs("</svg>\n", out);
}
