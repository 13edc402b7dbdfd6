/* The two collective calls, with no wrappers and no `probe run`. The first comes too early. */
#include <mpi.h>
#include <probe.h>

int main(void) {
    probe_mpi_init();
    MPI_Init(0, 0);
    probe_mpi_init();
    {
        PROBE_SCOPE("work", 0);
    }
    probe_mpi_finish();
    return MPI_Finalize();
}
