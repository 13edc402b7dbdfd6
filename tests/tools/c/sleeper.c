/* A program on a simulated x86-64 machine, which sleeps twice. The first argument says what the CPU's counter does
 * then: "stops", "runs" or "resets". The second is "exits" or "killed". With "nap-first" as the third, the first sleep
 * is inside a region, and otherwise the second is.
 *
 * Time passes only when the program says so, and by a nanosecond at each reading. The counter's instruction is made to
 * trap, and the functions below take the place of the C library's. */
#define _GNU_SOURCE /* NOLINT: the C library's own switch */
#include <fcntl.h>
#include <probe.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static const int64_t millisecond = 1000000, second = 1000000000, ticks_per_ns = 3;
static int64_t awake_ns = 3600000000000, asleep_ns, counter_ahead_ns;

static int64_t pass(int64_t nanos) { return __atomic_add_fetch(&awake_ns, nanos, __ATOMIC_SEQ_CST); }

static void read_counter(int number, siginfo_t *about, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint64_t ticks = (pass(1) + counter_ahead_ns) * ticks_per_ns;
    (void)number, (void)about;
    registers[REG_RAX] = (uint32_t)ticks;
    registers[REG_RDX] = (uint32_t)(ticks >> 32U);
    registers[REG_RIP] += 2;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
int clock_gettime(clockid_t clock, struct timespec *time) {
    const int64_t nanos = pass(1) + (clock == CLOCK_MONOTONIC ? 0 : asleep_ns);
    time->tv_sec = nanos / second;
    time->tv_nsec = nanos % second;
    return 0;
}

/* The trap must reach every thread. */
int pthread_sigmask(int how, const sigset_t *wanted, sigset_t *before) {
    sigset_t blocked;
    if (wanted) {
        blocked = *wanted;
        sigdelset(&blocked, SIGSEGV);
    }
    return (int)syscall(SYS_rt_sigprocmask, how, wanted ? &blocked : NULL, before, sizeof(uint64_t));
}

/* The kernel trusts this machine's counter, whatever it thinks of the real one. */
int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int mode = (unsigned)flags & (unsigned)O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (strstr(path, "current_clocksource")) {
        const int file = memfd_create("clocksource", 0);
        return pwrite(file, "tsc", 3, 0) == 3 ? file : -1;
    }
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* A real sleep stops all threads at once. Here the heartbeat never wakes, and probe_flush stands in for it. */
int nanosleep(const struct timespec *wanted, struct timespec *left) { /* NOLINT: as above */
    (void)wanted, (void)left;
    return pause();
}

static void sleep_machine(const char *counter) {
    asleep_ns += 60 * second;
    if (strcmp(counter, "runs") == 0) {
        counter_ahead_ns += 60 * second;
    } else if (strcmp(counter, "resets") == 0) {
        counter_ahead_ns = -pass(0);
    }
    pass(millisecond);
}

static void work(void) {
    PROBE_FUNCTION(0);
    pass(16 * millisecond);
}

static void nap(const char *counter) {
    PROBE_FUNCTION(0);
    pass(4 * millisecond);
    if (counter) {
        sleep_machine(counter);
    }
}

/* It begins before anything has noticed the sleep, and ends after. */
static void straddle(probe_timer *timer) {
    PROBE_FUNCTION(0);
    const probe_token started = probe_timer_start(timer);
    pass(8 * millisecond);
    probe_flush();
    probe_timer_stop(timer, started);
}

int main(int count, char **arguments) {
    const struct sigaction trap = {.sa_sigaction = read_counter, .sa_flags = SA_SIGINFO};
    if (count != 4 || sigaction(SIGSEGV, &trap, NULL) != 0 || prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) {
        return 2;
    }
    const char *counter = arguments[1];
    const int nap_first = strcmp(arguments[3], "nap-first") == 0;
    PROBE_FUNCTION(0);
    probe_timer *timer = probe_timer_register("timer", NULL, 0, NULL);
    work();
    nap(NULL);
    straddle(timer);
    probe_pause();
    pass(second);
    probe_resume();
    for (int turn = 0; turn < 2; turn++) {
        work();
        if (turn == !nap_first) {
            nap(counter);
        } else {
            sleep_machine(counter);
            straddle(timer);
        }
    }
    work();
    if (strcmp(arguments[2], "killed") == 0) {
        probe_flush();
        (void)raise(SIGKILL);
    }
    return 0;
}
