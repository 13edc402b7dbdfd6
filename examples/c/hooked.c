/* A merge sort that knows only DrHook. Run it with DR_HOOK=1 DR_HOOK_OPT=prof, and read drhook.prof.1. */
#include <drhook.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 131072, SHORT = 64 };

static unsigned keys[COUNT];
static unsigned spare[COUNT];

static void insert_each(unsigned *run, int count) {
    DRHOOK_START(insert_each);
    for (int next = 1; next < count; next++) {
        const unsigned key = run[next];
        int at = next;
        for (; at > 0 && run[at - 1] > key; at--) {
            run[at] = run[at - 1];
        }
        run[at] = key;
    }
    DRHOOK_END();
}

static void merge(unsigned *run, int half, int count) {
    DRHOOK_START_BY_STRING("sort:merge");
    for (int at = 0, left = 0, right = half; at < count; at++) {
        spare[at] = right == count || (left < half && run[left] <= run[right]) ? run[left++] : run[right++];
    }
    memcpy(run, spare, (size_t)count * sizeof *run);
    DRHOOK_END(count);
}

static void sort(unsigned *run, int count) {
    DRHOOK_START(sort);
    if (count <= SHORT) {
        insert_each(run, count);
        DRHOOK_RETURN(0);
        return;
    }
    sort(run, count / 2);
    sort(run + count / 2, count - count / 2);
    merge(run, count / 2, count);
    DRHOOK_END();
}

int main(int argc, char *argv[]) {
    drhook_init(argc, argv);
    DRHOOK_START(main);
    for (unsigned at = 0; at < COUNT; at++) {
        keys[at] = at * 2654435761U;
    }
    sort(keys, COUNT);
    printf("the median is %u\n", keys[COUNT / 2]);
    DRHOOK_END();
    return 0;
}
