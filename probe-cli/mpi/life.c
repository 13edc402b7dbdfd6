/* From the loading of the wrappers to MPI_Finalize. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wrappers.h"

/* The generated file has it: where `probe-c` was when these were built, or else its bare name. */
extern const char probe_c_library[] __attribute__((visibility("hidden")));

static bool is_settled, is_unmarked;

void probe_mpi_attach_1(const struct recorder *offered) {
    if (!is_settled) {
        recorder = offered;
    }
}

static void *symbol_of(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (handle) {
        dlclose(handle);
    }
    return symbol;
}

static const char *file_of(const void *address) {
    Dl_info found;
    return dladdr(address, &found) ? found.dli_fname : NULL;
}

/* The file of a loaded MPI that is not the one that these were built for. */
static const char *other_mpi(void) {
    const void *own = symbol_of(file_of(&is_settled), "PMPI_Init");
    for (const struct link_map *object = _r_debug.r_map; own && object; object = object->l_next) {
        const void *its = strstr(object->l_name, "mpi") ? symbol_of(object->l_name, "PMPI_Init") : NULL;
        if (its && its != own) {
            return file_of(its);
        }
    }
    return NULL;
}

/* Thousands of ranks should not each say the same. This has to work before MPI_Init. */
static bool is_first_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
        const char *rank = getenv(names[at]);
        if (rank) {
            return strcmp(rank, "0") == 0;
        }
    }
    return true;
}

/* `probe run` cannot see what a script will start. Two MPIs in one process would crash it, so it starts anew. */
__attribute__((constructor)) static void leave_other_mpi_alone(int count, char **arguments) {
    (void)count;
    const char *other = other_mpi(), *own = file_of(&is_settled);
    char *preloads = getenv("LD_PRELOAD"), *place = other && preloads ? strstr(preloads, own) : NULL,
         program[PATH_MAX] = "";
    if (place && readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        if (is_first_rank()) {
            fprintf(stderr, "probe: MPI calls are not recorded: the wrappers are not for %s; set MPICC\n", other);
        }
        memset(place, ' ', strlen(own));
        execv(program, arguments); // NOLINT(clang-analyzer-optin.taint.GenericTaint): it is this very program.
    }
    dlerror();
}

bool finds_recorder(void) {
    if (is_inside || is_settled) {
        return false;
    }
    if (!recorder) {
        is_unmarked = dlopen(probe_c_library, RTLD_NOW) || dlopen("libprobe_c.so", RTLD_NOW);
        dlerror();
    }
    is_settled = true;
    if (!recorder && is_first_rank()) {
        fputs(
            "probe: MPI calls are not recorded: the program has no probe runtime of this release, and no libprobe_c.so "
            "of it was found; install probe-c, and add it to PKG_CONFIG_PATH or LD_LIBRARY_PATH\n",
            stderr);
    }
    return recorder;
}

void initialised(struct call *call) { call->has_initialised = true; }

static struct sigaction earlier_actions[NSIG];

/* Notes which rank crashed, since the launcher then ends all within a moment. It steps aside for good, and the signal
 * comes again: by itself if an instruction caused it. */
static void on_fault(int signal, siginfo_t *about, void *context) {
    (void)context;
    recorder->fault(signal);
    sigaction(signal, &earlier_actions[signal], NULL);
    if (about->si_code <= 0) {
        raise(signal);
    }
}

static void watch_for_faults(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++) {
        sigaction(faults[at], &action, &earlier_actions[faults[at]]);
    }
}

void start_recording(void) {
    int rank = 0, size = 0, threads = MPI_THREAD_SINGLE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    PMPI_Query_thread(&threads);
    has_threads = threads == MPI_THREAD_MULTIPLE;
    begin_communicators();
    watch_for_faults();
    recorder->begin((uint32_t)rank, (uint32_t)size, is_unmarked);
    is_active = true;
}

void finalising(void) {
    is_active = false;
    recorder->end();
    end_communicators();
}

void *next_function(void **known, const char *name, const void *caller) {
    void *function = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        /* A plugin's libraries are not in the global search. */
        function = function ? function : symbol_of(file_of(caller), name);
        __atomic_store_n(known, function, __ATOMIC_RELAXED);
    }
    return function;
}
