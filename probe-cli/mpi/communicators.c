/* Communicators: an id that all members compute without a message, and their peers' ranks in the world. */
#include <stdlib.h>

#include "wrappers.h"

/* An id rests on so many members at most, since translating one can take as long as the job is large. */
enum { SAMPLED_MEMBERS = 64 };

struct known {
    struct link link;
    struct communicator *communicator;
};

struct number {
    struct link link;
    int64_t value;
};

static struct communicator world = {.id = WORLD_ID, .has_all_ranks = true};
static struct map by_handle;
/* How many communicators there have been with each set of members. All members make those in one order. */
static struct map generations;
static bool is_slot_taken[SLOTS] = {true}, have_ended;

void begin_communicators(void) {
    PMPI_Comm_group(MPI_COMM_WORLD, &world.group);
    PMPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &world.size);
    world.peers = world.size;
}

/* Some builds of MPI list the groups that were never freed. */
void end_communicators(void) {
    for (size_t at = 0; at < by_handle.size; at++) {
        for (const struct link *link = by_handle.buckets[at].first; link; link = link->next) {
            release(((const struct known *)link)->communicator);
        }
    }
    clear(&by_handle);
    clear(&generations);
    PMPI_Group_free(&world.group);
    have_ended = true;
}

struct communicator *hold_again(struct communicator *communicator) {
    if (communicator && communicator != &world) {
        __atomic_add_fetch(&communicator->holders, 1, __ATOMIC_RELAXED);
    }
    return communicator;
}

struct communicator *hold(MPI_Comm handle) {
    if (handle == MPI_COMM_WORLD) {
        return &world;
    }
    lock();
    const struct known *known = find(&by_handle, KEY(handle));
    struct communicator *communicator = known ? hold_again(known->communicator) : NULL;
    unlock();
    return communicator;
}

void release(struct communicator *communicator) {
    if (!communicator || communicator == &world || __atomic_sub_fetch(&communicator->holders, 1, __ATOMIC_ACQ_REL)) {
        return;
    }
    if (communicator->slot < SLOTS) {
        __atomic_clear(&is_slot_taken[communicator->slot], __ATOMIC_RELAXED);
    }
    if (!have_ended) {
        PMPI_Group_free(&communicator->group);
    }
    clear(&communicator->world_ranks);
    free(communicator);
}

static int translate(MPI_Group group, int rank) {
    int in_world = MPI_UNDEFINED;
    PMPI_Group_translate_ranks(group, 1, &rank, world.group, &in_world);
    return in_world == MPI_UNDEFINED ? ANY : in_world;
}

int world_rank(struct communicator *communicator, int peer) {
    if (!communicator || peer < 0 || peer >= communicator->peers) {
        return ANY;
    }
    if (communicator == &world) {
        return peer;
    }
    lock();
    struct number *known = find(&communicator->world_ranks, KEY(peer));
    const int rank = known ? (int)known->value : translate(communicator->group, peer);
    if (!known) {
        known = add(&communicator->world_ranks, KEY(peer), sizeof *known);
    }
    if (known) {
        known->value = rank;
    }
    unlock();
    return rank;
}

static uint64_t signature_of(MPI_Group group, int size) {
    const int64_t sampled = size < SAMPLED_MEMBERS ? size : SAMPLED_MEMBERS;
    uint64_t signature = (uint64_t)size;
    for (int64_t at = 0; at < sampled; at++) {
        signature = mix(signature, (uint64_t)translate(group, (int)(at * size / sampled)));
    }
    return signature;
}

/* Returns the signature of its members, which is the same on both sides of an intercommunicator. */
static uint64_t describe(struct communicator *communicator, MPI_Comm handle) {
    int is_inter = 0;
    PMPI_Comm_test_inter(handle, &is_inter);
    PMPI_Comm_rank(handle, &communicator->rank);
    PMPI_Comm_size(handle, &communicator->size);
    PMPI_Comm_group(handle, &communicator->group);
    uint64_t signature = signature_of(communicator->group, communicator->size);
    communicator->peers = communicator->size;
    communicator->is_inter = is_inter;
    communicator->has_all_ranks = !is_inter && communicator->size == world.size;
    if (is_inter) {
        PMPI_Group_free(&communicator->group);
        PMPI_Comm_remote_group(handle, &communicator->group);
        PMPI_Comm_remote_size(handle, &communicator->peers);
        signature ^= signature_of(communicator->group, communicator->peers);
    }
    return signature;
}

void created(struct call *call, MPI_Comm handle, MPI_Comm model) {
    struct communicator *communicator = handle == MPI_COMM_NULL ? NULL : calloc(1, sizeof *communicator);
    if (!communicator) {
        return;
    }
    forget_communicator(handle);
    const uint64_t signature = describe(communicator, model);
    communicator->holders = 1;
    while (communicator->slot < SLOTS && __atomic_test_and_set(&is_slot_taken[communicator->slot], __ATOMIC_RELAXED)) {
        communicator->slot++;
    }
    lock();
    struct number *generation = find(&generations, signature);
    generation = generation ? generation : add(&generations, signature, sizeof *generation);
    /* With the second bit it is neither zero nor the world's. */
    communicator->id = mix(signature, generation ? (uint64_t)generation->value++ : 0) | 2U;
    const struct exchange join = {.kind = JOIN,
                                  .slot = (uint16_t)communicator->slot,
                                  .peer = communicator->rank,
                                  .communicator = communicator->id};
    struct known *known = add(&by_handle, KEY(handle), sizeof *known);
    if (known) {
        known->communicator = communicator;
    }
    unlock();
    if (!known) {
        release(communicator);
    }
    note(call, &join);
}

void forget_communicator(MPI_Comm handle) {
    lock();
    struct known *known = find(&by_handle, KEY(handle));
    struct communicator *communicator = known ? known->communicator : NULL;
    if (known) {
        discard(&by_handle, known);
    }
    unlock();
    release(communicator);
}

static void place(struct call *call, size_t index) {
    struct exchange *exchange = &call->awaited[index];
    exchange->peer = world_rank(call->communicator, call->ranks[index]);
    exchange->communicator = call->communicator ? call->communicator->id : 0;
    if (call->communicator && exchange->kind == COLLECTIVE) {
        exchange->slot = (uint16_t)call->communicator->slot;
        exchange->number = ++call->communicator->collectives;
    }
}

struct exchange *awaits(struct call *call, int kind, MPI_Comm handle, int peer) {
    if (!call->count) {
        call->handle = handle;
        call->communicator = hold(handle);
    }
    call->awaited[call->count] = (struct exchange){.kind = (uint16_t)kind, .slot = SLOTS};
    call->ranks[call->count] = peer;
    place(call, call->count);
    return &call->awaited[call->count++];
}

void know_communicator(struct call *call) {
    if (call->count && !call->communicator) {
        created(call, call->handle, call->handle);
        call->communicator = hold(call->handle);
        for (size_t index = 0; index < call->count; index++) {
            place(call, index);
        }
    }
}
