/* The pictures of the HTML report, as inline SVG. */
#ifndef CHAOS_REPORT_DRAWINGS_H
#define CHAOS_REPORT_DRAWINGS_H

#include "runner/model/result.h"

void draw_graph(FILE *out, const result_t *result);
/* The timeline must not be empty. */
void draw_timeline(FILE *out, const result_t *result);

#endif
