// An error handler that throws leaves the call it was in. The calls after that are still recorded, in their own places.
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <probe.h>
#include <stdexcept>

static void fail(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI failed"); }

int main() {
    MPI_Init(nullptr, nullptr);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(fail, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0;
    try {
        PROBE_SCOPE("attempt", 1);
        MPI_Send(&caught, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        caught++;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return caught == 1 ? 0 : 1;
}
