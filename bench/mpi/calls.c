/* What the wrappers add to a call, on two ranks. Rounds through them take turns with rounds that call MPI directly. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 41, TIMES = 20000 };

static int rank;
static double word, other;
static MPI_Request never;

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow the choice between two functions. */
#define CALL(name, ...) (is_wrapped ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

static void ping_pong(int is_wrapped) {
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            CALL(Send, &word, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            CALL(Recv, &word, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void exchange(int is_wrapped) {
    MPI_Request both[2];
    CALL(Irecv, &other, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &both[0]);
    CALL(Isend, &word, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &both[1]);
    CALL(Waitall, 2, both, MPI_STATUSES_IGNORE);
}

static void reduction(int is_wrapped) { CALL(Allreduce, &word, &other, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); }

static void poll(int is_wrapped) {
    int is_done = 0;
    CALL(Test, &never, &is_done, MPI_STATUS_IGNORE);
}

static void measure(const char *name, void (*once)(int), int calls) {
    double best[2] = {1e9, 1e9};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        PMPI_Barrier(MPI_COMM_WORLD);
        const double began = MPI_Wtime();
        for (int time = 0; time < TIMES; time++) {
            once(round % 2);
        }
        const double nanos = (MPI_Wtime() - began) * 1e9 / TIMES / calls;
        best[round % 2] = nanos < best[round % 2] ? nanos : best[round % 2];
    }
    if (rank == 0) {
        printf("%-24s %6.0f ns a call, and %4.0f more\n", name, best[0], best[1] - best[0]);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    measure("ping-pong of 8 bytes", ping_pong, 2);
    measure("Irecv, Isend, Waitall", exchange, 3);
    measure("Allreduce", reduction, 1);
    MPI_Irecv(&other, 1, MPI_DOUBLE, 1 - rank, 2, MPI_COMM_WORLD, &never);
    measure("Test, in vain", poll, 1);
    MPI_Cancel(&never);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
