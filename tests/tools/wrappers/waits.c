/* Ranks that wait for each other: `waits MODE [steps]`. They sleep, which takes as long on a busy machine, and each
 * prints how long it was outside MPI and how long it ran. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <probe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *mode;
static int rank, size;
static double useful;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static int microseconds_of_work(int step) {
    const int has_turn = step % size == rank;
    if (is("root")) {
        return rank ? 80000 : 10000;
    }
    if (is("spike")) {
        return rank == 3 && step == 13 ? 500000 : 10000;
    }
    if (is("many")) {
        return has_turn ? 2000 : 0;
    }
    if (is("together")) {
        return step % 4 == 0 ? 200000 : 20000;
    }
    if (is("rotate") || is("halo")) {
        return has_turn ? 100000 : 10000;
    }
    return 0;
}

static void work(int microseconds) {
    const double began = MPI_Wtime();
    const struct timespec length = {0, 1000L * microseconds};
    if (microseconds > 0) {
        nanosleep(&length, NULL);
    }
    useful += MPI_Wtime() - began;
}

static void combine(void) {
    PROBE_SCOPE("combine", 1);
    enum { LARGE = 1U << 21U };
    static double mine[LARGE], all[LARGE];
    if (is("root")) {
        MPI_Reduce(mine, all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    } else if (is("halo")) {
        for (int shift = 1; shift < size; shift++) {
            MPI_Sendrecv_replace(all, 1, MPI_DOUBLE, (rank + shift) % size, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                                 MPI_STATUS_IGNORE);
        }
    } else {
        MPI_Allreduce(mine, all, is("transfer") ? LARGE : 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    const double began = MPI_Wtime();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    mode = words[1];
    for (int step = 0; step < (is("many") ? 1000 : 20); step++) {
        {
            PROBE_SCOPE("compute", 1);
            work(microseconds_of_work(step));
        }
        if (is("many")) {
            /* Longer than `compute` on average, but the same on all. */
            PROBE_SCOPE("even", 1);
            work(1000);
        }
        combine();
        if (count > 2) {
            probe_step();
        }
    }
    printf("useful %f of %f\n", useful, MPI_Wtime() - began);
    MPI_Finalize();
}
