/* probe for C99 and C++. Link with -lprobe_c, and run with PROBE_LEVEL=2 for a profile at exit.
 *
 * Every function may be called from any thread, and accepts null for any pointer. Texts are copied, without the blanks
 * around them. A null category is "user". A level is from 0 to 255; a probe records when it is at most the run's. */
#ifndef PROBE_H
#define PROBE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Regions */

typedef struct probe_region probe_region;
/* An open call or timing. It is zero if that is not recorded. */
typedef uint64_t probe_token;

/* The same name gives the same region, with the level, category and place of the first time. This takes a lock. */
probe_region *probe_region_register(const char *name, int level, const char *category, const char *file, int line);
probe_token probe_enter(probe_region *region);
/* Ends a call, on the thread that began it. Calls inside it that are still open end too, and count as misuses. */
void probe_exit(probe_token token);

/* What the macros declare: a static that is registered at its first call. */
typedef struct probe_site {
    probe_region *region;
    const char *name;
    const char *category;
    const char *file;
    int line;
    int level;
} probe_site;

probe_token probe_enter_site(probe_site *site);
/* For a site whose name is a C++ signature. The mangled name of a type inside the function tells lambdas apart. */
probe_token probe_enter_cpp_function(probe_site *site, const char *inner_type);

/* Parents across threads. GCC's OpenMP needs neither call. */

/* A thread's open regions. It may be copied, and may outlive them. Zeros stand for none. */
typedef struct probe_parent_t {
    const void *regions_;
    uint64_t key_;
} probe_parent_t;

probe_parent_t probe_parent(void);
/* Until probe_exit gets the token, this thread's regions are children of the parent, and not of what is open here. */
probe_token probe_adopt(probe_parent_t parent);

/* MPI, as a shared library of Open MPI or of MPICH's family. Every rank makes both calls. `probe run` needs neither. */

/* After MPI_Init: gives the ranks one run, and aligns their clocks. */
void probe_mpi_init(void);
/* Before MPI_Finalize: ends the run, and prints one report for all ranks on rank 0. */
void probe_mpi_finish(void);

/* Counters. The same name gives the same counter of its kind. Registering takes a lock. */

typedef struct probe_sum probe_sum;
typedef struct probe_gauge probe_gauge;
typedef struct probe_timer probe_timer;
typedef struct probe_histogram probe_histogram;

probe_sum *probe_sum_register(const char *name, const char *description, int level, const char *category);
probe_gauge *probe_gauge_register(const char *name, const char *description, int level, const char *category);
probe_timer *probe_timer_register(const char *name, const char *description, int level, const char *category);
probe_histogram *probe_histogram_register(const char *name, const char *description, int level, const char *category);

void probe_sum_add(probe_sum *sum, uint64_t amount);
void probe_gauge_add(probe_gauge *gauge, int64_t amount);
void probe_gauge_set(probe_gauge *gauge, int64_t value);
probe_token probe_timer_start(probe_timer *timer);
void probe_timer_stop(probe_timer *timer, probe_token started);
void probe_histogram_record(probe_histogram *histogram, uint64_t value);

/* These find a counter of any language by name, and return 0 if there is none. The value is a sum, a gauge's value, a
 * timer's nanoseconds or the number of values in a histogram. An attached counter counts whatever is selected. */
int probe_counter_read(const char *name, int64_t *value);
int probe_counter_attach(const char *name, int attached);

/* Control, for all threads */

/* Starts statistics if nothing was recording. A negative level records nothing. */
void probe_set_level(int level);
/* Paused time is left out of every figure. */
void probe_pause(void);
void probe_resume(void);
/* Zeroes the statistics, to leave out a warm-up. */
void probe_reset(void);
/* Ends one step of the main loop, for `probe report --by step`. Call it from one thread. */
void probe_step(void);
/* Brings the run file up to date. */
void probe_flush(void);
/* Ends the run and reports now, instead of at exit. */
void probe_finish(void);
/* Notes a fact about the run, which reports show. */
void probe_metadata(const char *key, const char *value);
/* Prints this thread's open regions on stderr. It is safe in a signal handler. */
void probe_print_stack(void);

#ifdef __cplusplus
}
#endif

/* Macros. Each registers its region once, so its name, level and category are constants. A variable does not compile,
 * and a static array is read at the first call only. For what changes, use probe_region_register. */

/* With -DPROBE_BUILD_LEVEL=1, an optimising compiler removes the macros' finer regions. -1 removes all. */
#ifndef PROBE_BUILD_LEVEL
#define PROBE_BUILD_LEVEL 255
#endif

/* Declares `token` and begins a call, which PROBE_END(token) ends. This pair needs nothing beyond C99. */
#define PROBE_BEGIN(token, name, level) PROBE_BEGIN_IN(token, name, level, "user")
#define PROBE_BEGIN_IN(token, name, level, category)                                                                   \
    PROBE_SITE_(token, name, level, category);                                                                         \
    const probe_token token = PROBE_ENTER_(token, level)
#define PROBE_END(token) probe_exit_if_open_(&(token))

/* A region from here to the end of the block. In C these need the `cleanup` attribute of GCC and Clang. */
#define PROBE_SCOPE(name, level) PROBE_SCOPE_IN(name, level, "user")
#define PROBE_SCOPE_IN(name, level, category)                                                                          \
    PROBE_SCOPE_(PROBE_JOIN_(probe_scope_, PROBE_UNIQUE_), name, level, category)

/* As PROBE_SCOPE, named by the function: in C++, by its whole signature, with a path such as app::Solver::solve. */
#define PROBE_FUNCTION(level) PROBE_FUNCTION_IN(level, "user")
#define PROBE_FUNCTION_IN(level, category) PROBE_FUNCTION_(PROBE_JOIN_(probe_scope_, PROBE_UNIQUE_), level, category)

/* The rest serves the macros above. */

#define PROBE_JOIN_(left, right) PROBE_PASTE_(left, right)
#define PROBE_PASTE_(left, right) left##right
#define PROBE_SITE_(id, name, level, category)                                                                         \
    PROBE_CHECK_TEXT_(id, _name_must_be_constant, name)                                                                \
    PROBE_CHECK_TEXT_(id, _category_must_be_constant, category)                                                        \
    PROBE_CHECK_LEVEL_(id, level)                                                                                      \
    static probe_site PROBE_JOIN_(id, _site) = {PROBE_NULL_, name, category, __FILE__, __LINE__, level}
#define PROBE_ENTER_(id, level) ((level) <= PROBE_BUILD_LEVEL ? probe_enter_site(&PROBE_JOIN_(id, _site)) : 0)

#ifdef __COUNTER__
#define PROBE_UNIQUE_ __COUNTER__
#else
#define PROBE_UNIQUE_ __LINE__
#endif

static inline void probe_exit_if_open_(const probe_token *token) {
    if (*token != 0) {
        probe_exit(*token);
    }
}

#ifdef __cplusplus

/* Code that is built without exceptions or the standard headers may not be linked with what typeid needs. */
#if defined(__GXX_RTTI) && defined(__EXCEPTIONS) && defined(__has_include)
#if __has_include(<typeinfo>)
#include <typeinfo>
#define PROBE_MANGLED_(type) typeid(type).name()
#endif
#endif
#ifndef PROBE_MANGLED_
#define PROBE_MANGLED_(type) nullptr
#endif

namespace probe {

/* Ends a call when it goes out of scope: `probe::Scope scope(probe_enter(region));`. */
class Scope {
  public:
    explicit Scope(probe_token token) noexcept : token_(token) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { probe_exit_if_open_(&token_); }

  private:
    probe_token token_;
};

/* These give a constant expression only for a text that is the same at every call: an address that is a constant, or a
 * `const` pointer that lasts as long as the program. The compiler shows their name in its error. */
constexpr const void *must_be_constant_or_use_probe_region_register(const char *&&text) { return text; }
constexpr const void *must_be_constant_or_use_probe_region_register(const char *const &text) {
    return static_cast<const void *>(&text);
}
template <typename Char> const void *must_be_constant_or_use_probe_region_register(Char *&text) = delete;

} // namespace probe

/* GCC's own keyword also accepts a local `const` pointer to a literal, as Clang's constexpr does. */
#if __GNUC__ >= 10 && !defined(__clang__) && !defined(__EDG__)
#define PROBE_CONSTANT_ __constinit
#else
#define PROBE_CONSTANT_ constexpr
#endif

/* Unlike C, C++ would initialise the site from variables at the first call, and keep those values for later ones. */
#define PROBE_CHECK_TEXT_(id, suffix, text)                                                                            \
    __attribute__((unused)) static PROBE_CONSTANT_ const void *PROBE_JOIN_(id, suffix) =                               \
        __builtin_constant_p(text) ? static_cast<const char *>(text)                                                   \
                                   : ::probe::must_be_constant_or_use_probe_region_register(text);
#define PROBE_CHECK_LEVEL_(id, level)                                                                                  \
    __attribute__((unused)) static constexpr int PROBE_JOIN_(id, _level_must_be_constant) = (level);
#define PROBE_NULL_ nullptr
#define PROBE_FUNCTION_(id, level, category)                                                                           \
    PROBE_SITE_(id, __PRETTY_FUNCTION__, level, category);                                                             \
    struct PROBE_JOIN_(id, _type) {                                                                                    \
        char not_empty;                                                                                                \
    };                                                                                                                 \
    const ::probe::Scope id(                                                                                           \
        (level) <= PROBE_BUILD_LEVEL                                                                                   \
            ? probe_enter_cpp_function(&PROBE_JOIN_(id, _site), PROBE_MANGLED_(PROBE_JOIN_(id, _type)))                \
            : 0)
#define PROBE_SCOPE_(id, name, level, category)                                                                        \
    PROBE_SITE_(id, name, level, category);                                                                            \
    const ::probe::Scope id(PROBE_ENTER_(id, level))

#else

/* C refuses variables by itself. */
#define PROBE_CHECK_TEXT_(id, suffix, text)
#define PROBE_CHECK_LEVEL_(id, level)
#define PROBE_NULL_ 0
#define PROBE_FUNCTION_(id, level, category) PROBE_SCOPE_(id, __func__, level, category)
#define PROBE_SCOPE_(id, name, level, category)                                                                        \
    PROBE_SITE_(id, name, level, category);                                                                            \
    __attribute__((cleanup(probe_exit_if_open_), unused)) const probe_token id = PROBE_ENTER_(id, level)

#endif

#endif
