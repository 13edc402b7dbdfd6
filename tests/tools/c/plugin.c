/* A library that is built twice, with two names for its hot function, which it does not export. */
#include "burn.h"

#ifndef HOT
#define HOT hot
#endif

static __attribute__((noinline)) void HOT(void) { BURN(200) }

void work(void) { HOT(); }
