/* Prints the thread's CPU time for one Dr_Hook pair in nanoseconds, as the best of several batches.
 * The argument is the number of regions that take turns under one caller. */
#define _POSIX_C_SOURCE 200809L
#include <drhook.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_REGIONS = 1000, PAIRS = 20000, BATCHES = 10 };

static char names[MOST_REGIONS][32];
static int lengths[MOST_REGIONS];

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double batch(int regions) {
    const double started = cpu_ns();
    for (int pair = 0, at = 0; pair < PAIRS; pair++, at = at + 1 == regions ? 0 : at + 1) {
        double handle = 0;
        Dr_Hook(names[at], 0, &handle, "pairs.c", 0, lengths[at], 7);
        Dr_Hook(names[at], 1, &handle, "pairs.c", 0, lengths[at], 7);
    }
    return (cpu_ns() - started) / PAIRS;
}

int main(int argc, char *argv[]) {
    const long regions = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    drhook_init(argc, argv);
    if (regions < 1 || regions > MOST_REGIONS || !drhook_active()) {
        fprintf(stderr, "usage: DR_HOOK=1 %s REGIONS, with 1 to %d regions\n", argv[0], MOST_REGIONS);
        return 2;
    }
    for (int at = 0; at < regions; at++) {
        lengths[at] = snprintf(names[at], sizeof names[at], "PHYSICS:KERNEL_%03d", at);
    }
    DRHOOK_START(main);
    double best = batch((int)regions);
    for (int round = 1; round < BATCHES; round++) {
        const double next = batch((int)regions);
        best = next < best ? next : best;
    }
    printf("%.1f\n", best);
    DRHOOK_END();
    return 0;
}
