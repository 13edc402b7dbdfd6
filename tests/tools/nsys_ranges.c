/* Regions of both C interfaces, for `test_nsys.py`. With an argument, one long call comes before the recursion. */
#define _POSIX_C_SOURCE 199309L

#include <drhook.h>
#include <probe.h>
#include <time.h>

static void recurse(int depth, long nanoseconds) {
    double handle = 0;
    Dr_Hook("recurse", 0, &handle, __FILE__, 0, 0, 0);
    if (depth > 1) {
        recurse(depth - 1, nanoseconds);
    } else {
        const struct timespec pause = {0, nanoseconds};
        nanosleep(&pause, NULL);
    }
    Dr_Hook("recurse", 1, &handle, __FILE__, 0, 0, 0);
}

int main(int argc, char *argv[]) {
    drhook_init(argc, argv);
    PROBE_BEGIN(whole, "main", 0);
    for (int round = 0; round < 3; round++) {
        PROBE_BEGIN(step, "step", 1);
        PROBE_END(step);
    }
    if (argc > 1) {
        recurse(1, 20000000);
    }
    recurse(11, 0);
    PROBE_END(whole);
    return 0;
}
