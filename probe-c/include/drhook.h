/* DrHook's interface, served by probe. Link with -lprobe_c, and run with DR_HOOK=1. */
#ifndef PROBE_DRHOOK_H
#define PROBE_DRHOOK_H

#ifdef __cplusplus
extern "C" {
#endif

/* Non-zero until the first call finds that DR_HOOK is off. Callers test it to skip further calls. */
extern int drhook_lhook;

/* Option 0 enters a region and sets *handle. Option 1 leaves it, and adds a positive size to the region's sum.
 * A length that is not positive means a C string. Leaving any region but the innermost aborts the program. */
void Dr_Hook(const char *name, int option, double *handle, const char *file, int size, int name_len, int file_len);

/* Optional: reads the variables and installs the handlers and traps now, instead of at the first region. */
void drhook_init(int argc, char *argv[]);
int drhook_active(void);
/* Prints this thread's open regions on stderr. */
void drhook_calltree(void);

/* A handler may end the program in its own way, as by MPI_Abort, but must not throw. If it returns, abort follows. */
typedef void (*drhook_abort_t)(const char *file, int line, const char *text);
void drhook_set_abort(drhook_abort_t handler);
/* Prints the text and the open regions, calls the handler, and aborts. */
void drhook_abort(const char *file, int line, const char *text);

#ifdef __cplusplus
}
#endif

/* DRHOOK_START(name) enters a region and opens a block, which DRHOOK_END() or DRHOOK_END(size) closes.
 * DRHOOK_RETURN(size) leaves the region ahead of a return. The _RECUR forms do nothing when `nested` is true. */
#define DRHOOK_START(name) DRHOOK_START_BY_STRING_RECUR(#name, 0)
#define DRHOOK_START_RECUR(name, nested) DRHOOK_START_BY_STRING_RECUR(#name, nested)
#define DRHOOK_START_BY_STRING(text) DRHOOK_START_BY_STRING_RECUR(text, 0)
#define DRHOOK_START_BY_STRING_RECUR(text, nested)                                                                     \
    static const char probe_hook_name_[] = text;                                                                       \
    double zhook_handle = 0;                                                                                           \
    PROBE_HOOK_(0, 0, nested);                                                                                         \
    {

#define DRHOOK_RETURN(size) DRHOOK_RETURN_RECUR(size, 0)
#define DRHOOK_RETURN_RECUR(size, nested) PROBE_HOOK_(1, size, nested)

/* The sum is a unary plus if the size is left out. */
#define DRHOOK_END(...) DRHOOK_END_RECUR(__VA_ARGS__ + 0, 0)
#define DRHOOK_END_RECUR(size, nested)                                                                                 \
    ;                                                                                                                  \
    }                                                                                                                  \
    DRHOOK_RETURN_RECUR(size, nested)

#define PROBE_HOOK_(option, size, nested)                                                                              \
    (drhook_lhook && !(nested)                                                                                         \
         ? Dr_Hook(probe_hook_name_, option, &zhook_handle, __FILE__, size, sizeof probe_hook_name_ - 1, 0)            \
         : (void)0)

#endif
