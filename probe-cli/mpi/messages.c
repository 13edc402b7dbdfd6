/* Point-to-point messages. One to or from MPI_PROC_NULL is none. */
#include "wrappers.h"

/* What MPI_Mprobe has found. */
struct match {
    struct link link;
    struct exchange exchange;
    struct communicator *communicator;
};

static struct map matches;

void sends(struct call *call, int peer, int tag, MPI_Comm handle) {
    if (peer != MPI_PROC_NULL) {
        awaits(call, SEND, handle, peer)->tag = tag;
    }
}

void receives(struct call *call, int peer, int tag, MPI_Comm handle) {
    if (peer != MPI_PROC_NULL) {
        awaits(call, RECEIVE, handle, peer)->tag = tag == MPI_ANY_TAG ? ANY : tag;
    }
}

static bool has_send(const struct call *call) { return call->count && call->awaited[0].kind == SEND; }

void carries(struct call *call, MPI_Count count, MPI_Datatype type) {
    if (has_send(call)) {
        call->awaited[0].bytes = bytes_of(count, type);
    }
}

void sent(struct call *call, MPI_Count count, MPI_Datatype type) {
    if (has_send(call)) {
        know_communicator(call);
        carries(call, count, type);
        call->bytes += call->awaited[0].bytes;
        note(call, &call->awaited[0]);
    }
}

void note_receive(struct call *call, struct exchange exchange, struct communicator *from, const MPI_Status *status) {
    if (exchange.peer == ANY) {
        exchange.peer = world_rank(from, status->MPI_SOURCE);
    }
    exchange.tag = status->MPI_TAG;
    exchange.bytes = bytes_in(status);
    call->bytes += exchange.bytes;
    note(call, &exchange);
}

void received(struct call *call) {
    MPI_Status status;
    if (call->count && call->awaited[call->count - 1].kind == RECEIVE && read_status(call, 0, &status)) {
        know_communicator(call);
        note_receive(call, call->awaited[call->count - 1], call->communicator, &status);
    }
}

void matched(struct call *call, MPI_Message handle) {
    know_communicator(call);
    lock();
    struct match *match = call->communicator ? add(&matches, KEY(handle), sizeof *match) : NULL;
    if (match) {
        match->exchange = call->awaited[0];
        match->communicator = hold_again(call->communicator);
    }
    unlock();
}

void receives_matched(struct call *call, MPI_Message handle) {
    lock();
    struct match *match = find(&matches, KEY(handle));
    if (match) {
        call->awaited[call->count++] = match->exchange;
        call->communicator = match->communicator;
        discard(&matches, match);
    }
    unlock();
}
