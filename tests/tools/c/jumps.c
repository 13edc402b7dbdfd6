/* Leaves a region by longjmp five times. The argument says how the program ends. */
#include <probe.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

static jmp_buf back;

static void fail(void) {
    PROBE_FUNCTION(0);
    longjmp(back, 1);
}

static void tidy(void) { PROBE_FUNCTION(0); }

static void die_if(const char *how, const char *now) {
    if (strcmp(how, now) == 0) {
        (void)raise(SIGKILL);
    }
}

static void retry(const char *how) {
    PROBE_FUNCTION(0);
    for (volatile int attempt = 0; attempt < 5; attempt++) {
        if (!setjmp(back)) {
            fail();
        }
        tidy();
    }
    die_if(how, "killed-inside");
}

int main(int count, char **arguments) {
    const char *how = count > 1 ? arguments[1] : "";
    retry(how);
    die_if(how, "killed-after");
    return 0;
}
