/* An unmarked program of four ranks: `calls PART..`. Each rank writes all that MPI tells it to `told.RANK`, which has
 * to be the same with the wrappers and without, and then its own count of its sends to `sent.RANK`. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 4, MANY = 40, THREADS = 3, LAPS = 200 };

static int rank, next, previous;
static FILE *told;
static _Atomic long sent[RANKS][2];

#define TELL(call) fprintf(told, "%s = %d\n", #call, class_of(call))

static int class_of(int code) {
    int class = 0;
    MPI_Error_class(code, &class);
    return class;
}

static void expect(int to, long messages, long bytes) {
    sent[to][0] += messages;
    sent[to][1] += bytes;
}

static void tell_status(const MPI_Status *status) {
    int bytes = 0;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    fprintf(told, "from %d, tag %d, %d bytes\n", status->MPI_SOURCE, status->MPI_TAG, bytes);
}

static void tell_numbers(const int *numbers, int count) {
    for (int at = 0; at < count; at++) {
        fprintf(told, "%d%c", numbers[at], at + 1 < count ? ' ' : '\n');
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no wait but MPI_Wait and MPI_Waitall. */
static void blocking(void) {
    int out[6] = {rank, 1, 2, 3, 4, 5}, in[6] = {0};
    MPI_Status status;
    MPI_Datatype every_other;
    MPI_Type_vector(3, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int turn = 0; turn < 2; turn++) {
        if (rank % 2 == turn) {
            TELL(MPI_Ssend(out, 1, every_other, next, 7, MPI_COMM_WORLD));
        } else {
            TELL(MPI_Recv(in, 6, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status));
            tell_status(&status);
        }
    }
    MPI_Type_free(&every_other);
    tell_numbers(in, 6);
    TELL(MPI_Sendrecv(out, 2, MPI_INT, next, 8, in, 6, MPI_INT, previous, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    TELL(MPI_Send(out, 0, MPI_INT, next, 9, MPI_COMM_WORLD));
    MPI_Message message;
    TELL(MPI_Mprobe(previous, 9, MPI_COMM_WORLD, &message, &status));
    TELL(MPI_Mrecv(in, 6, MPI_INT, &message, &status));
    tell_status(&status);
    expect(next, 3, 12 + 8);
    TELL(MPI_Send(out, 6, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD));
    TELL(MPI_Recv(in, 6, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &status));
    tell_status(&status);
}

static void complete(int way, MPI_Request *requests) {
    int flag = 0, done = 0, index = 0, indices[2 * MANY];
    while (done != MPI_UNDEFINED && index != MPI_UNDEFINED) {
        if (way == 0) {
            MPI_Waitany(2 * MANY, requests, &index, MPI_STATUS_IGNORE);
        } else if (way == 1) {
            MPI_Waitsome(2 * MANY, requests, &done, indices, MPI_STATUSES_IGNORE);
        } else if (way == 2) {
            MPI_Testsome(2 * MANY, requests, &done, indices, MPI_STATUSES_IGNORE);
        } else if (way == 3) {
            MPI_Testany(2 * MANY, requests, &index, &flag, MPI_STATUS_IGNORE);
            index = flag ? index : 0;
        } else {
            MPI_Testall(2 * MANY, requests, &flag, MPI_STATUSES_IGNORE);
            done = flag ? MPI_UNDEFINED : 0;
        }
    }
}

static void requests(void) {
    int in[MANY];
    MPI_Request all[2 * MANY];
    for (int way = 0; way < 5; way++) {
        for (int at = 0; at < MANY; at++) {
            MPI_Irecv(&in[at], 1, MPI_INT, at % 2 ? MPI_ANY_SOURCE : next, 100 + at, MPI_COMM_WORLD, &all[at]);
            MPI_Isend(&rank, 1, MPI_INT, previous, 100 + at, MPI_COMM_WORLD, &all[MANY + at]);
        }
        complete(way, all);
        tell_numbers(in, MANY);
        expect(previous, MANY, 4L * MANY);
    }
    MPI_Status status;
    int is_cancelled = 0;
    MPI_Irecv(in, 1, MPI_INT, next, 99, MPI_COMM_WORLD, all);
    TELL(MPI_Cancel(all));
    TELL(MPI_Wait(all, &status));
    MPI_Test_cancelled(&status, &is_cancelled);
    tell_numbers(&is_cancelled, 1);
    TELL(MPI_Wait(all, &status));
    tell_status(&status);
}

static void persistent(void) {
    int out[5] = {rank}, in[5];
    MPI_Request both[2];
    MPI_Status statuses[2];
    MPI_Recv_init(in, 5, MPI_INT, MPI_ANY_SOURCE, 11, MPI_COMM_WORLD, &both[0]);
    MPI_Send_init(out, 5, MPI_INT, next, 11, MPI_COMM_WORLD, &both[1]);
    for (int lap = 0; lap < 3; lap++) {
        TELL(MPI_Startall(2, both));
        TELL(MPI_Waitall(2, both, statuses));
        tell_status(statuses);
    }
    TELL(MPI_Waitall(2, both, statuses));
    TELL(MPI_Request_free(&both[0]));
    TELL(MPI_Request_free(&both[1]));
    expect(next, 3, 60);
}

/* A handle is used again for other members, and a receive outlives its communicator. */
static void communicators(void) {
    int in = 0, own = 0;
    MPI_Comm part, both;
    MPI_Request request;
    MPI_Status status;
    for (int lap = 0; lap < 4; lap++) {
        const int partner = (int)((unsigned)rank ^ (lap % 2 ? 1U : 2U));
        TELL(MPI_Comm_split(MPI_COMM_WORLD, rank < partner ? rank : partner, -rank, &part));
        MPI_Comm_rank(part, &own);
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 12, part, &request);
        MPI_Send(&rank, 1, MPI_INT, 1 - own, 12, part);
        MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_SUM, part);
        TELL(MPI_Comm_free(&part));
        TELL(MPI_Wait(&request, &status));
        tell_status(&status);
        expect(partner, 1, 4);
    }
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &part);
    TELL(MPI_Intercomm_create(part, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 13, &both));
    TELL(MPI_Sendrecv(&rank, 1, MPI_INT, rank % 2, 14, &in, 1, MPI_INT, rank % 2, 14, both, &status));
    TELL(MPI_Bcast(&in, 1, MPI_INT, rank == 0 ? MPI_ROOT : rank == 1 ? MPI_PROC_NULL : 0, both));
    MPI_Comm_free(&both);
    MPI_Comm_idup(MPI_COMM_WORLD, &both, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    TELL(MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 2) % 4, 15, &in, 1, MPI_INT, (rank + 2) % 4, 15, both, &status));
    TELL(MPI_Sendrecv_replace(&in, 1, MPI_INT, 0, 16, 0, 16, MPI_COMM_SELF, &status));
    expect((rank + 2) % 4, 2, 8);
    expect(rank, 1, 4);
}

/* What MPI_IN_PLACE makes insignificant is null. */
static void collectives(void) {
    int all[2 * RANKS] = {rank, rank, rank, rank}, ones[RANKS] = {1, 1, 1, 1}, places[RANKS] = {0, 1, 2, 3};
    MPI_Datatype none = MPI_DATATYPE_NULL;
    MPI_Request request;
    TELL(MPI_Allreduce(MPI_IN_PLACE, all, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    TELL(MPI_Allgather(MPI_IN_PLACE, 99, none, all, 2, MPI_INT, MPI_COMM_WORLD));
    TELL(MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, all, ones, places, MPI_INT, MPI_COMM_WORLD));
    if (rank == 1) {
        TELL(MPI_Gatherv(MPI_IN_PLACE, 99, none, all, ones, places, MPI_INT, 1, MPI_COMM_WORLD));
        TELL(MPI_Scatter(all, 2, MPI_INT, MPI_IN_PLACE, 99, none, 1, MPI_COMM_WORLD));
    } else {
        TELL(MPI_Gatherv(&rank, 1, MPI_INT, NULL, NULL, NULL, none, 1, MPI_COMM_WORLD));
        TELL(MPI_Scatter(NULL, 99, none, all, 2, MPI_INT, 1, MPI_COMM_WORLD));
    }
    TELL(MPI_Ibcast(all, 5, MPI_INT, 2, MPI_COMM_WORLD, &request));
    TELL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, ones, 0, &ring);
    TELL(MPI_Neighbor_alltoall(places, 1, MPI_INT, all, 1, MPI_INT, ring));
    tell_numbers(all, 2 * RANKS);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void windows_and_files(void) {
    int *shown = NULL, got[4] = {0};
    MPI_Win window;
    TELL(MPI_Win_allocate(16, 4, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&shown, &window));
    MPI_Win_fence(0, window);
    TELL(MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window));
    TELL(MPI_Put(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window));
    MPI_Win_fence(0, window);
    tell_numbers(shown, 1);
    TELL(MPI_Win_free(&window));
    MPI_File file;
    TELL(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    TELL(MPI_File_write_at_all(file, 4L * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    TELL(MPI_File_read_at(file, 8, got, 4, MPI_INT, MPI_STATUS_IGNORE));
    tell_numbers(got, 4);
    TELL(MPI_File_close(&file));
}

static int complaints;

/* NOLINTNEXTLINE(modernize-avoid-variadic-functions): MPI fixes the type. */
static void complain(MPI_Comm *communicator, int *code, ...) { complaints += communicator && code; }

static void errors(void) {
    int two[2] = {0};
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_create_errhandler(complain, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    TELL(MPI_Send(two, 1, MPI_INT, 99, 0, MPI_COMM_WORLD));
    /* Not every build of MPI refuses it. */
    expect(next, MPI_Send(two, 1, MPI_DATATYPE_NULL, next, 0, MPI_COMM_WORLD) == MPI_SUCCESS, 0);
    TELL(MPI_Send(two, 1, MPI_INT, next, 0, MPI_COMM_NULL));
    TELL(MPI_Barrier(MPI_COMM_NULL));
    TELL(MPI_Bcast(two, 1, MPI_INT, 99, MPI_COMM_WORLD));
    TELL(MPI_Waitall(2, NULL, MPI_STATUSES_IGNORE));
    MPI_Irecv(two, 1, MPI_INT, previous, 17, MPI_COMM_WORLD, &request);
    MPI_Send((int[]){1, 2}, 2, MPI_INT, next, 17, MPI_COMM_WORLD);
    TELL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect(next, 1, 8);
    tell_numbers(&complaints, 1);
}

static void *laps(void *tag) {
    for (int lap = 0, in = 0; lap < LAPS; lap++) {
        MPI_Request both[2];
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, *(int *)tag, MPI_COMM_WORLD, &both[0]);
        MPI_Isend(&lap, 1, MPI_INT, next, *(int *)tag, MPI_COMM_WORLD, &both[1]);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
        expect(next, in == lap, 4);
    }
    return NULL;
}

static void ring(void) { laps(&(int){20}); }

static void threads(void) {
    pthread_t all[THREADS];
    int tags[THREADS] = {21, 22, 23};
    for (int at = 0; at < THREADS; at++) {
        pthread_create(&all[at], NULL, laps, &tags[at]);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(all[at], NULL);
    }
}

static FILE *own_file(const char *stem) {
    char name[32];
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    return fopen(name, "w");
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"blocking", blocking},       {"requests", requests},
                 {"persistent", persistent},   {"communicators", communicators},
                 {"collectives", collectives}, {"windows_and_files", windows_and_files},
                 {"errors", errors},           {"ring", ring},
                 {"threads", threads}};
    int provided = 0;
    MPI_Init_thread(NULL, NULL, strcmp(words[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % RANKS;
    previous = (rank + RANKS - 1) % RANKS;
    told = own_file("told");
    for (int word = 1; word < count; word++) {
        for (size_t at = 0; at < sizeof parts / sizeof *parts; at++) {
            if (strcmp(words[word], parts[at].name) == 0) {
                parts[at].run();
            }
        }
        /* Keeps a part's receives from any source to its own messages, where there are several parts. */
        if (word + 1 < count) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    fprintf(told, "%d\n", MPI_Finalize());
    FILE *counts = own_file("sent");
    for (int to = 0; counts && to < RANKS; to++) {
        fprintf(counts, "%d %d %ld %ld\n", rank, to, sent[to][0], sent[to][1]);
    }
    return !counts || fclose(counts) || fclose(told);
}
