/* Collective operations, and a rank's share of their bytes. */
#include "wrappers.h"

void joins(struct call *call, MPI_Comm handle, int root) { awaits(call, COLLECTIVE, handle, root); }

void finish_collective(struct call *call) {
    know_communicator(call);
    struct exchange *exchange = &call->awaited[0];
    exchange->bytes = call->bytes;
    note(call, exchange);
    if (call->communicator && call->communicator->has_all_ranks) {
        call->border = mix(exchange->communicator, exchange->number) | 1U;
    }
}

MPI_Count members(struct call *call) {
    know_communicator(call);
    return call->communicator && !call->communicator->is_inter ? call->communicator->size : 0;
}

MPI_Count neighbours(struct call *call) {
    int topology = MPI_UNDEFINED, count = 0, sources = 0, is_weighted = 0;
    if (members(call)) {
        PMPI_Topo_test(call->handle, &topology);
    }
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(call->handle, &count);
        count *= 2;
    } else if (topology == MPI_GRAPH) {
        PMPI_Graph_neighbors_count(call->handle, call->communicator->rank, &count);
    } else if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(call->handle, &sources, &count, &is_weighted);
    }
    return count;
}

bool is_root(struct call *call, int root) { return members(call) && call->communicator->rank == root; }

static MPI_Count count_at(struct counts counts, MPI_Count index) {
    return counts.width == sizeof(int) ? ((const int *)counts.first)[index] : ((const MPI_Count *)counts.first)[index];
}

MPI_Count own(struct call *call, struct counts counts) {
    return members(call) ? count_at(counts, call->communicator->rank) : 0;
}

MPI_Count sum(struct counts counts, MPI_Count length) {
    MPI_Count all = 0;
    for (MPI_Count index = 0; index < length; index++) {
        all += count_at(counts, index);
    }
    return all;
}

void shares(struct call *call, MPI_Count count, MPI_Datatype type) { moves(call, members(call) ? count : 0, type); }

void shares_each(struct call *call, struct counts counts, const void *types, MPI_Count length) {
    for (MPI_Count index = 0; index < length; index++) {
        moves(call, count_at(counts, index),
              call->is_fortran ? PMPI_Type_f2c(((const MPI_Fint *)types)[index])
                               : ((const MPI_Datatype *)types)[index]);
    }
}
