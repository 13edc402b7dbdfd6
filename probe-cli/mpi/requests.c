/* Requests, from the call that starts one to the call that completes it.
 *
 * A handle may stand for several at once: sends that are complete at the start all get one, and another thread may be
 * given a handle before the call that freed it has returned. So a call takes the oldest, and where there are threads it
 * claims its requests before it begins. */
#include <stdlib.h>

#include "wrappers.h"

struct request {
    struct link link;
    struct exchange exchange;
    /* Held only if the sender is not known yet. */
    struct communicator *communicator;
    const struct call *claimant;
    bool is_persistent, is_active, may_be_cancelled;
};

static struct map requests;
static uint64_t numbers;

static MPI_Request handle_at(const void *given, bool is_fortran, int index) {
    return is_fortran ? PMPI_Request_f2c(((const MPI_Fint *)given)[index]) : ((const MPI_Request *)given)[index];
}

/* This and the next four are called under the lock. */
static struct request *remember(struct call *call, MPI_Request handle) {
    struct request *request = add(&requests, KEY(handle), sizeof *request);
    if (request) {
        request->exchange = call->awaited[0];
        if (request->exchange.kind == RECEIVE && request->exchange.peer == ANY) {
            request->communicator = hold_again(call->communicator);
        }
    }
    return request;
}

static struct request *oldest(MPI_Request handle, const struct call *claimant) {
    struct request *request = find(&requests, KEY(handle));
    while (request && (request->link.key != KEY(handle) || request->claimant != claimant)) {
        request = (struct request *)request->link.next;
    }
    return request;
}

static struct request *request_at(const struct call *call, int index) {
    return oldest(call->handles[index], has_threads ? call : NULL);
}

static void forget(struct request *request) {
    release(request->communicator);
    discard(&requests, request);
}

static struct exchange activate(struct request *request) {
    request->is_active = true;
    request->may_be_cancelled = false;
    if (request->exchange.kind != COLLECTIVE) {
        request->exchange.number = ++numbers;
    }
    return request->exchange;
}

static void note_start(struct call *call, struct exchange exchange) {
    if (exchange.kind == SEND) {
        call->bytes += exchange.bytes;
        note(call, &exchange);
    } else if (exchange.kind == RECEIVE) {
        exchange.kind = POST;
        note(call, &exchange);
    }
}

void started(struct call *call, MPI_Request handle) {
    call->is_blocking = false;
    know_communicator(call);
    if (call->count) {
        lock();
        struct request *request = remember(call, handle);
        const struct exchange exchange = request ? activate(request) : call->awaited[0];
        unlock();
        note_start(call, exchange);
    }
}

void prepared(struct call *call, MPI_Request handle) {
    know_communicator(call);
    lock();
    struct request *request = call->count ? remember(call, handle) : NULL;
    if (request) {
        request->is_persistent = true;
    }
    unlock();
}

static void pass_claims(const struct call *call, const struct call *from, const struct call *to) {
    lock();
    for (int index = 0; index < call->request_count; index++) {
        struct request *request = oldest(call->handles[index], from);
        if (request) {
            request->claimant = to;
        }
    }
    unlock();
}

void tests(struct call *call, const void *given, int count) {
    call->is_blocking = false;
    call->requests = given;
    call->handles = count <= FEW ? call->few_handles : (MPI_Request *)malloc((size_t)count * sizeof(MPI_Request));
    call->request_count = given && call->handles && count > 0 ? count : 0;
    for (int index = 0; index < call->request_count; index++) {
        call->handles[index] = handle_at(given, call->is_fortran, index);
    }
    if (has_threads) {
        pass_claims(call, NULL, call);
    }
}

void restarted(struct call *call) {
    for (int index = 0; index < call->request_count; index++) {
        lock();
        struct request *request = request_at(call, index);
        const struct exchange exchange = request ? activate(request) : (struct exchange){0};
        /* Open MPI may replace the handle of a send that it has not finished with. */
        MPI_Request handle = handle_at(call->requests, call->is_fortran, index);
        struct request *moved =
            request && handle != call->handles[index] ? add(&requests, KEY(handle), sizeof *moved) : NULL;
        if (moved) {
            const struct link link = moved->link;
            *moved = *request;
            moved->link = link;
            moved->claimant = NULL;
            discard(&requests, request);
        }
        unlock();
        note_start(call, exchange);
    }
}

void waits(struct call *call, const void *given, int count) {
    tests(call, given, count);
    lock();
    /* Sends come last, since there may be no room for all, and they are the likeliest to have completed. */
    for (int wants_sends = 0; wants_sends < 2; wants_sends++) {
        for (int index = 0; index < call->request_count; index++) {
            const struct request *request = request_at(call, index);
            if (request && request->is_active && (request->exchange.kind == SEND) == wants_sends &&
                call->count++ < MOST_AWAITED) {
                call->awaited[call->count - 1] = request->exchange;
            }
        }
    }
    unlock();
}

static void completed(struct call *call, int index, int status_index) {
    lock();
    struct request *known = request_at(call, index);
    const struct request request = known ? *known : (struct request){0};
    hold_again(request.communicator);
    if (known && request.is_persistent) {
        known->is_active = false;
    } else if (known) {
        forget(known);
    }
    unlock();

    struct exchange exchange = request.exchange;
    MPI_Status status;
    if (request.is_active && exchange.kind != COLLECTIVE && read_status(call, status_index, &status)) {
        int is_cancelled = 0;
        if (request.may_be_cancelled) {
            PMPI_Test_cancelled(&status, &is_cancelled);
        }
        if (is_cancelled || exchange.kind == SEND) {
            exchange.kind = is_cancelled ? CANCEL : SENT;
            note(call, &exchange);
        } else {
            note_receive(call, exchange, request.communicator, &status);
        }
    }
    release(request.communicator);
}

void all_completed(struct call *call) {
    for (int index = 0; index < call->request_count; index++) {
        completed(call, index, index);
    }
}

/* Fortran counts from 1, but for the module `mpi_f08` of some MPICHs. There the handles tell, having become null. */
static int first_index(const struct call *call, int count, const int *indices) {
    for (int at = 0; call->is_fortran && at < count; at++) {
        const int index = indices[at];
        if (index == 0 || (index > 0 && index < call->request_count && call->handles[index] != MPI_REQUEST_NULL &&
                           count == 1 && handle_at(call->requests, true, index) == MPI_REQUEST_NULL)) {
            return 0;
        }
    }
    return call->is_fortran;
}

void some_completed(struct call *call, int count, const int *indices) {
    const int first = first_index(call, count, indices);
    for (int at = 0; count != MPI_UNDEFINED && at < count; at++) {
        if (indices[at] >= first && indices[at] - first < call->request_count) {
            completed(call, indices[at] - first, at);
        }
    }
}

void freed(struct call *call) {
    lock();
    struct request *request = call->request_count ? request_at(call, 0) : NULL;
    struct exchange exchange = request && request->is_active ? request->exchange : (struct exchange){0};
    if (request) {
        forget(request);
    }
    unlock();
    if (exchange.kind == SEND) {
        exchange.kind = SENT;
        note(call, &exchange);
    }
}

void cancelling(const void *given, bool is_fortran) {
    const uint64_t key = KEY(handle_at(given, is_fortran, 0));
    lock();
    struct request *request = find(&requests, key);
    if (request) {
        request->may_be_cancelled = true;
    }
    unlock();
}

void end_requests(struct call *call) {
    for (int index = 0; !call->has_succeeded && index < call->request_count; index++) {
        if (handle_at(call->requests, call->is_fortran, index) == MPI_REQUEST_NULL) {
            lock();
            struct request *request = request_at(call, index);
            if (request) {
                forget(request);
            }
            unlock();
        }
    }
    if (has_threads) {
        pass_claims(call, call, NULL);
    }
    if (call->handles != call->few_handles) {
        free((void *)call->handles);
    }
}
