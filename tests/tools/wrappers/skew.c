/* Linked with -rdynamic, this gives each rank wrong clocks, as other machines would have. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long true_ns(clockid_t clock) {
    struct timespec time;
    syscall(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static const long seconds[] = {2, 0, 3, 1}, drift_in_thousandths[] = {0, -2, 1, 2};
    static long since;
    const char *name = getenv("OMPI_COMM_WORLD_RANK");
    const long rank = name ? strtol(name, NULL, 10) % 4 : 0, now = true_ns(CLOCK_MONOTONIC);
    since = since ? since : now;
    const long error = seconds[rank] * 1000000000 + (now - since) * drift_in_thousandths[rank] / 1000;
    const long nanos = true_ns(clock) + (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ? error : 0);
    *time = (struct timespec){nanos / 1000000000, nanos % 1000000000};
    return 0;
}
