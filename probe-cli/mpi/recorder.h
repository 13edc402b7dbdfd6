/* What the runtime offers the wrappers. Its side of this is `probe-runtime/src/api/wrappers.rs`. */
#ifndef RECORDER_H
#define RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEND = 1, RECEIVE, COLLECTIVE, SENT, POST, CANCEL, JOIN };
enum { WORLD_ID = 1, MOST_AWAITED = 8, SLOTS = 32, ANY = -1, ABORT = 255 };

/* `Exchange` in `probe-format/src/layout/mpi.rs` says what each field means. */
struct exchange {
    uint16_t kind;
    uint16_t slot;
    int32_t peer;
    int64_t tag;
    uint64_t communicator;
    uint64_t number;
    uint64_t bytes;
};

struct recorder {
    /* The text has to last. */
    const void *(*region)(const char *name);
    /* Begins a call that waits for `count` exchanges. `awaited` has room for MOST_AWAITED. Zero if it is not recorded.
     */
    uint64_t (*enter)(const void *region, const struct exchange *awaited, size_t count);
    /* Says what the open call has done. */
    void (*note)(const struct exchange *exchange);
    /* A `border` other than zero is a number that all ranks give at this call, and at no other. */
    void (*leave)(uint64_t token, uint64_t bytes, uint64_t border);
    /* MPI_Init has returned. A program `is_unmarked` if the wrappers had to load the runtime. */
    void (*begin)(uint32_t rank, uint32_t size, bool is_unmarked);
    /* MPI_Finalize is about to be called. */
    void (*end)(void);
    /* Takes a signal, or ABORT for MPI_Abort. Safe in a signal handler. */
    void (*fault)(int signal);
};

/* Each copy of the runtime calls this as it is loaded. The last before MPI_Init gets the calls. */
void probe_mpi_attach_1(const struct recorder *recorder);

#endif
