/* Four ranks that hang or die: `faults MODE`. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <probe.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *mode;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void go_wrong(void) {
    sleep(1);
    if (is("segv")) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
        *(volatile int *)NULL = 1;
    } else if (is("assert")) {
        abort();
    } else if (is("abort")) {
        MPI_Abort(MPI_COMM_WORLD, 3);
    } else if (is("exit")) {
        exit(3);
    } else if (is("kill")) {
        raise(SIGKILL);
    } else if (is("mismatch")) {
        int value = 0;
        MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    PROBE_SCOPE("read input", 1);
    pause();
}

int main(int count, char **words) {
    int rank = 0, value = 0;
    MPI_Comm pair;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, -rank, &pair);
    mode = words[1];
    if (is("cycle") && rank > 0) {
        PROBE_SCOPE("exchange", 1);
        MPI_Recv(&value, 1, MPI_INT, rank % 3 + 1, 40 + rank, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (is("tags")) {
        MPI_Request both[2];
        MPI_Irecv(&value, 1, MPI_INT, rank % 2, 1, pair, &both[0]);
        MPI_Isend(&rank, 1, MPI_INT, rank % 2, 2, pair, &both[1]);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    } else if (rank == 2) {
        go_wrong();
    }
    {
        PROBE_SCOPE("combine", 1);
        MPI_Barrier(is("pair") ? pair : MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
