/* What the generated wrappers call.
 *
 * The wrappers send nothing of their own, so a rank that lacks them can neither hang nor confuse the others. Before a
 * call they ask MPI only about handles that it has accepted before, so a wrong argument gives the same error as ever.
 */
#ifndef WRAPPERS_H
#define WRAPPERS_H

#define OMPI_WANT_MPI_INTERFACE_WARNING 0
#include <mpi.h>

#include "recorder.h"

#if MPI_VERSION < 3 || (MPI_VERSION == 3 && MPI_SUBVERSION < 1)
#error "the wrappers need MPI 3.1 or later"
#endif

#pragma GCC visibility push(hidden)

/* map.c: a hash table of structs that start with a link. Of several with one key, the oldest is found. */

struct link {
    uint64_t key;
    struct link *next;
};

struct bucket {
    struct link *first, *last;
};

struct map {
    struct bucket *buckets;
    size_t size, count;
};

/* A handle is an integer in MPICH, and a pointer in Open MPI. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

uint64_t mix(uint64_t one, uint64_t other);
void *find(const struct map *map, uint64_t key);
/* Null without memory. The rest of the struct is zeros. */
void *add(struct map *map, uint64_t key, size_t bytes);
/* Frees it too. */
void discard(struct map *map, void *item);
void clear(struct map *map);

/* call.c */

enum { FEW = 32, NO_ROOT = MPI_PROC_NULL };

/* One call, from its wrapper's start to its end. */
struct call {
    bool is_fortran, has_succeeded, is_blocking, has_initialised;
    uint64_t token, bytes, border;
    /* Its communicator, and what is known of that. */
    MPI_Comm handle;
    struct communicator *communicator;
    /* The peers of a send and of a receive, or the root, as the program named them. */
    int ranks[2];
    size_t count;
    struct exchange awaited[MOST_AWAITED];
    /* The program's requests, and their handles before the call. */
    const void *requests;
    int request_count;
    MPI_Request *handles, few_handles[FEW];
    void *statuses, *many_statuses;
    MPI_Status few_statuses[FEW];
};

extern const struct recorder *recorder;
/* Whether MPI is initialised, and whether with MPI_THREAD_MULTIPLE. */
extern bool is_active, has_threads;
/* An MPI may make one call of others, as MPICH's Fortran does. Only the outer one counts. */
extern __thread bool is_inside __attribute__((tls_model("initial-exec")));

static inline bool is_recorded(void) { return is_active && !is_inside; }

static inline void begin(struct call *call, bool is_fortran) {
    is_inside = true;
    call->is_fortran = is_fortran;
    call->has_succeeded = call->has_initialised = false;
    call->is_blocking = true;
    call->token = call->bytes = call->border = call->count = 0;
    call->communicator = NULL;
    call->handles = NULL;
    call->statuses = call->many_statuses = NULL;
}

void enter(struct call *call, const void **region, const char *name);
void end(struct call *call);
/* The call ends with its block, also if an error handler throws. */
#define CALL(is_fortran)                                                                                               \
    static const void *region;                                                                                         \
    struct call whole __attribute__((cleanup(end))), *const call = &whole;                                             \
    begin(call, is_fortran)

void note(const struct call *call, const struct exchange *exchange);
/* These guard all maps. */
void lock(void);
void unlock(void);
/* Returns where the call is to put so many statuses, which is elsewhere only if the program ignores them. */
void *statuses(struct call *call, void *given, int count);
bool read_status(const struct call *call, int index, MPI_Status *status);
uint64_t bytes_in(const MPI_Status *status);
uint64_t bytes_of(MPI_Count count, MPI_Datatype type);
void moves(struct call *call, MPI_Count count, MPI_Datatype type);
void accesses(struct call *call, int peer, MPI_Count count, MPI_Datatype type);
void has_read(struct call *call);

/* life.c */

/* For MPI_Init. Whether there is a runtime to record it. */
bool finds_recorder(void);
void initialised(struct call *call);
void start_recording(void);
void finalising(void);
/* The MPI library's function of this name, which the code at `caller` would have called. */
void *next_function(void **known, const char *name, const void *caller);

/* communicators.c */

struct communicator {
    uint64_t id, collectives;
    /* The group that peers are in. */
    MPI_Group group;
    int rank, size, peers, slot, holders;
    bool is_inter, has_all_ranks;
    /* The ranks in the world of the peers that have been used, so that memory does not grow with the job. */
    struct map world_ranks;
};

void begin_communicators(void);
void end_communicators(void);
/* Null if it is not known. It is the caller's until `release`, even if the program frees it. */
struct communicator *hold(MPI_Comm handle);
struct communicator *hold_again(struct communicator *communicator);
void release(struct communicator *communicator);
/* ANY for one that is not a rank of this world. */
int world_rank(struct communicator *communicator, int peer);
/* `model` has the same members, and may be used already. */
void created(struct call *call, MPI_Comm handle, MPI_Comm model);
void forget_communicator(MPI_Comm handle);
/* Adds to what a call waits for. */
struct exchange *awaits(struct call *call, int kind, MPI_Comm handle, int peer);
/* After a call has succeeded, its communicator may be asked about even if no wrapper saw it made. */
void know_communicator(struct call *call);

/* messages.c */

void sends(struct call *call, int peer, int tag, MPI_Comm handle);
void receives(struct call *call, int peer, int tag, MPI_Comm handle);
void carries(struct call *call, MPI_Count count, MPI_Datatype type);
void sent(struct call *call, MPI_Count count, MPI_Datatype type);
void received(struct call *call);
void note_receive(struct call *call, struct exchange exchange, struct communicator *from, const MPI_Status *status);
void matched(struct call *call, MPI_Message handle);
void receives_matched(struct call *call, MPI_Message handle);

/* requests.c */

void started(struct call *call, MPI_Request handle);
void prepared(struct call *call, MPI_Request handle);
void restarted(struct call *call);
void tests(struct call *call, const void *requests, int count);
void waits(struct call *call, const void *requests, int count);
void all_completed(struct call *call);
void some_completed(struct call *call, int count, const int *indices);
void freed(struct call *call);
void cancelling(const void *request, bool is_fortran);
/* At the end of a call that was given requests, whatever its result. */
void end_requests(struct call *call);

/* collectives.c */

/* An array of `int` or of MPI_Count. */
struct counts {
    const void *first;
    size_t width;
};

#define COUNTS(array) ((struct counts){(array), sizeof *(array)})

void joins(struct call *call, MPI_Comm handle, int root);
void finish_collective(struct call *call);
/* An intercommunicator has neither members nor shares here, since other arguments are significant on one. */
MPI_Count members(struct call *call);
MPI_Count neighbours(struct call *call);
bool is_root(struct call *call, int root);
MPI_Count own(struct call *call, struct counts counts);
MPI_Count sum(struct counts counts, MPI_Count length);
void shares(struct call *call, MPI_Count count, MPI_Datatype type);
void shares_each(struct call *call, struct counts counts, const void *types, MPI_Count length);

#pragma GCC visibility pop

#endif
