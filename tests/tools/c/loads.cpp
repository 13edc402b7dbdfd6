// Works in an inlined function and in a template, and then in each library that is named, which it unloads again.
#include <dlfcn.h>
#include <probe.h>

#include "burn.h"

namespace mesh {

inline __attribute__((always_inline)) void smooth() { BURN(100) }

template <typename Cell> __attribute__((noinline)) void refine(const volatile Cell & /*unused*/) { BURN(100) }

} // namespace mesh

int main(int count, char **arguments) {
    {
        PROBE_SCOPE("own", 1);
        mesh::smooth();
        mesh::refine(count);
    }
    for (int place = 1; place < count; place++) {
        const probe::Scope scope(probe_enter(probe_region_register(arguments[place], 1, nullptr, __FILE__, __LINE__)));
        // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names its own libraries.
        void *library = dlopen(arguments[place], RTLD_NOW);
        if (library == nullptr) {
            return 1;
        }
        reinterpret_cast<void (*)()>(dlsym(library, "work"))();
        dlclose(library);
    }
}
