/* A macro, so that the loop is in the function that uses it. */
#ifndef BURN_H
#define BURN_H

#include <time.h>

#define BURN(milliseconds)                                                                                             \
    for (const clock_t end = clock() + ((milliseconds) * (CLOCKS_PER_SEC / 1000)); clock() < end;) {                   \
        for (volatile int turn = 0; turn < 100000; turn = turn + 1) {                                                  \
        }                                                                                                              \
    }

#endif
