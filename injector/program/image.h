/* The executable's own state, so that main() can run again as if it were the first time. Libraries
 * and the heap keep theirs. Only for the main thread, while no other runs the program's code. */
#ifndef CHAOS_PROGRAM_IMAGE_H
#define CHAOS_PROGRAM_IMAGE_H

/* Before the executable's constructors have run. */
void image_save(void);
/* Runs its destructors and, if it is position-independent, its atexit handlers. */
void image_destruct(void);
/* Puts its variables back, and runs its constructors. */
void image_restore(int argc, char **argv);

#endif
