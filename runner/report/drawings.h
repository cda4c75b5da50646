/* The pictures of the HTML report, as inline SVG. */
#ifndef CHAOS_REPORT_DRAWINGS_H
#define CHAOS_REPORT_DRAWINGS_H

#include "runner/base/json.h"

void draw_graph(FILE *out, const json_t *nodes);
void draw_timeline(FILE *out, const json_t *moments);

#endif
