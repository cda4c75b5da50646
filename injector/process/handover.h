/* Inside a suite, a launcher hands its job over to `chaos take-up`. */
#ifndef CHAOS_PROCESS_HANDOVER_H
#define CHAOS_PROCESS_HANDOVER_H

/* As the library loads. In such a launcher it does not return. */
void handover_if_launcher(int argc, char **argv);

#endif
