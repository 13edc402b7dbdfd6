/* Each way in which GCC starts a parallel section. Every `kernel` is called 12 times under the function of that way. */
#include <probe.h>
#include <stdio.h>
#include <unistd.h>

enum { CALLS = 12 };

static int kernel(void) {
    PROBE_FUNCTION(0);
    usleep(500);
    return 1;
}

#define LOOP(name, directive)                                                                                          \
    static void name(void) {                                                                                           \
        PROBE_FUNCTION(0);                                                                                             \
        _Pragma(directive) for (int lap = 0; lap < CALLS; lap++) { kernel(); }                                         \
    }

LOOP(fixed, "omp parallel for")
LOOP(dynamic, "omp parallel for schedule(dynamic)")
LOOP(guided, "omp parallel for schedule(guided)")
LOOP(runtime, "omp parallel for schedule(runtime)")
LOOP(ordered_dynamic, "omp parallel for schedule(monotonic : dynamic)")
LOOP(ordered_guided, "omp parallel for schedule(monotonic : guided)")
LOOP(ordered_runtime, "omp parallel for schedule(monotonic : runtime)")
LOOP(free_runtime, "omp parallel for schedule(nonmonotonic : runtime)")

static void sections(void) {
    PROBE_FUNCTION(0);
    for (int lap = 0; lap < CALLS / 2; lap++) {
#pragma omp parallel sections
        {
            kernel();
#pragma omp section
            kernel();
        }
    }
}

static void nested(void) {
    PROBE_FUNCTION(0);
#pragma omp parallel num_threads(3)
#pragma omp parallel num_threads(4)
    kernel();
}

static void tasks(void) {
    PROBE_FUNCTION(0);
#pragma omp parallel
#pragma omp master
    for (int lap = 0; lap < CALLS; lap++) {
#pragma omp task
        kernel();
    }
}

static int reductions(void) {
    PROBE_FUNCTION(0);
    int sum = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp master
    for (int lap = 0; lap < CALLS; lap++) {
#pragma omp task in_reduction(+ : sum)
        sum += kernel();
    }
    return sum;
}

void all_sections(void) {
    fixed(), dynamic(), guided(), runtime(), ordered_dynamic(), ordered_guided(), ordered_runtime(), free_runtime();
    sections(), nested(), tasks();
    printf("%d\n", reductions());
}
