/* What all calls have: a region, statuses and bytes. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "wrappers.h"

const struct recorder *recorder;
bool is_active, has_threads;
__thread bool is_inside __attribute__((tls_model("initial-exec")));

static pthread_mutex_t maps = PTHREAD_MUTEX_INITIALIZER;

void lock(void) {
    if (has_threads) {
        pthread_mutex_lock(&maps);
    }
}

void unlock(void) {
    if (has_threads) {
        pthread_mutex_unlock(&maps);
    }
}

void enter(struct call *call, const void **region, const char *name) {
    const void *known = __atomic_load_n(region, __ATOMIC_ACQUIRE);
    if (!known) {
        known = recorder->region(name);
        __atomic_store_n(region, known, __ATOMIC_RELEASE);
    }
    call->token = recorder->enter(known, call->awaited, call->count);
}

void note(const struct call *call, const struct exchange *exchange) {
    if (call->token) {
        recorder->note(exchange);
    }
}

void end(struct call *call) {
    if (call->handles) {
        end_requests(call);
    } else if (call->has_succeeded && call->is_blocking && call->count && call->awaited[0].kind == COLLECTIVE) {
        finish_collective(call);
    }
    if (call->token) {
        recorder->leave(call->token, call->bytes, call->border);
    }
    if (call->many_statuses) {
        free(call->many_statuses);
    }
    release(call->communicator);
    if (call->has_initialised) {
        start_recording();
    }
    is_inside = false;
}

/* The variables are looked up by name, since not every MPI has all four, or has them in its library for C. */
static bool is_ignored_in_fortran(const void *status) {
    static const char *const names[] = {"MPI_F_STATUS_IGNORE", "MPI_F_STATUSES_IGNORE", "MPI_F08_STATUS_IGNORE",
                                        "MPI_F08_STATUSES_IGNORE"};
    static void *const none = NULL;
    static void *const *variables[4];
    for (int at = 0; at < 4; at++) {
        void *const *variable = __atomic_load_n(&variables[at], __ATOMIC_RELAXED);
        if (!variable) {
            variable = (void *const *)dlsym(RTLD_DEFAULT, names[at]);
            variable = variable ? variable : &none;
            __atomic_store_n(&variables[at], variable, __ATOMIC_RELAXED);
        }
        if (*variable == status) {
            return true;
        }
    }
    return false;
}

static bool is_ignored(const struct call *call, const void *status) {
    /* NOLINTNEXTLINE(misc-redundant-expression): the standard lets the two differ. */
    return call->is_fortran ? is_ignored_in_fortran(status)
                            : status == MPI_STATUS_IGNORE || status == MPI_STATUSES_IGNORE;
}

void *statuses(struct call *call, void *given, int count) {
    if (!is_ignored(call, given)) {
        call->statuses = given;
    } else if (count <= FEW) {
        call->statuses = call->few_statuses;
    } else {
        call->statuses = call->many_statuses = malloc((size_t)count * sizeof(MPI_Status));
    }
    return call->statuses ? call->statuses : given;
}

bool read_status(const struct call *call, int index, MPI_Status *status) {
    /* MPICH sets its variables only at the first call from Fortran, which may have been this one. */
    if (!call->statuses || (call->is_fortran && is_ignored_in_fortran(call->statuses))) {
        return false;
    }
    /* Fortran's status has the size of C's, in Open MPI and in MPICH. */
    const MPI_Status *given = (const MPI_Status *)call->statuses + index;
    if (call->is_fortran) {
        return PMPI_Status_f2c((const MPI_Fint *)given, status) == MPI_SUCCESS;
    }
    *status = *given;
    return true;
}

uint64_t bytes_in(const MPI_Status *status) {
    int few = 0;
    MPI_Count many = 0;
    PMPI_Get_count(status, MPI_BYTE, &few);
    if (few == MPI_UNDEFINED) {
        PMPI_Get_elements_x(status, MPI_BYTE, &many);
    }
    return many > 0 ? (uint64_t)many : few > 0 ? (uint64_t)few : 0;
}

uint64_t bytes_of(MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    /* With a count of zero, the type need not be one. */
    if (count > 0 && type != MPI_DATATYPE_NULL) {
        PMPI_Type_size_x(type, &size);
    }
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

void moves(struct call *call, MPI_Count count, MPI_Datatype type) { call->bytes += bytes_of(count, type); }

void accesses(struct call *call, int peer, MPI_Count count, MPI_Datatype type) {
    moves(call, peer == MPI_PROC_NULL ? 0 : count, type);
}

void has_read(struct call *call) {
    MPI_Status status;
    call->bytes += read_status(call, 0, &status) ? bytes_in(&status) : 0;
}
