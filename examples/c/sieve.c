/* Counts primes in blocks. Run it with PROBE_LEVEL=2 PROBE_REPORT=tree. */
#include <probe.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 50000, BLOCKS = 20 };

static void strike(char *composite, long first) {
    PROBE_FUNCTION(2);
    for (long factor = 2; factor * factor < first + BLOCK; factor++) {
        const long next = (first + factor - 1) / factor;
        for (long multiple = factor * (next > factor ? next : factor); multiple < first + BLOCK; multiple += factor) {
            composite[multiple - first] = 1;
        }
    }
}

static unsigned long count_block(long first) {
    PROBE_FUNCTION(1);
    static char composite[BLOCK];
    memset(composite, 0, sizeof composite);
    strike(composite, first);

    PROBE_SCOPE("tally", 2);
    unsigned long primes = 0;
    for (long at = 0; at < BLOCK; at++) {
        primes += !composite[at];
    }
    return primes;
}

int main(void) {
    PROBE_FUNCTION(0);
    probe_sum *found = probe_sum_register("primes", "Primes found.", 0, NULL);
    unsigned long total = 0;
    for (long block = 0; block < BLOCKS; block++) {
        const unsigned long primes = count_block(2 + block * BLOCK);
        probe_sum_add(found, primes);
        total += primes;
    }
    printf("%lu primes\n", total);
    return 0;
}
