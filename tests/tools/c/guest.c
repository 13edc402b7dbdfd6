/* Following parallel sections must not disturb a program's own use of the loader. Built as a plugin with -DVERSION. */
#include <dlfcn.h>
#include <probe.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef VERSION

static void fill(void) { PROBE_FUNCTION(0); }

/* The loader's lock is held while a worker meets a new region. */
__attribute__((constructor)) static void start(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        usleep(50000);
        fill();
    }
}

int version(void) { return VERSION; }

#else

static _Thread_local probe_token phase;

static void *register_for_ever(void *result) {
    while (probe_region_register("again", 0, "user", __FILE__, __LINE__)) {
    }
    return result;
}

static void complain(void) {
    PROBE_FUNCTION(0);
    printf("%d ", dlerror() != NULL);
}

int main(void) {
    PROBE_FUNCTION(0);
    probe_region *spanning = probe_region_register("spanning", 0, "user", __FILE__, __LINE__);
#pragma omp parallel num_threads(2)
    phase = probe_enter(spanning);
#pragma omp parallel num_threads(2)
    {
        PROBE_SCOPE("between", 0);
    }
#pragma omp parallel num_threads(2)
    probe_exit(phase);

    for (int lap = 0; lap < 2; lap++) {
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        printf("%d ", ((int (*)(void))dlsym(plugin, "version"))());
        if (!dlopen("./absent.so", RTLD_NOW)) {
            complain();
        }
        dlclose(plugin);
        rename("next.so", "plugin.so");
    }

    pthread_t thread;
    pthread_create(&thread, NULL, register_for_ever, NULL);
    for (int lap = 0; lap < 50; lap++) {
        if (fork() == 0) {
            PROBE_SCOPE("child", 0);
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}

#endif
