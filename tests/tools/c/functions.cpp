/* Functions whose signatures are hard to read, and a thread that works for another. */
#include <map>
#include <probe.h>
#include <string>
#include <thread>
#include <vector>

namespace app {

template <class Body> void forall(int laps, Body body) {
    PROBE_FUNCTION(0);
    for (int lap = 0; lap < laps; lap++) {
        body();
    }
}

namespace {
template <class T> struct Grid {
    Grid() { PROBE_FUNCTION(0); }
    bool operator<(const Grid &) const {
        PROBE_FUNCTION(0);
        return false;
    }
};
} // namespace

struct Solver {
    std::vector<double> solve(const std::map<std::string, std::vector<double>> &, int) {
        PROBE_FUNCTION(0);
        const probe_parent_t parent = probe_parent();
        std::thread([parent] {
            const probe::Scope inside(probe_adopt(parent));
            PROBE_SCOPE("helper (x)", 0);
        }).join();
        return {};
    }
};

void (*pick(void (*given)(int)))(int) {
    PROBE_FUNCTION(0);
    return given;
}

} // namespace app

int main(int count, char **) {
    const auto first = [] { PROBE_FUNCTION(0); };
    const auto second = [] { PROBE_FUNCTION(0); };
    // As a rank would that has no work for the first.
    if (count == 1) {
        app::forall(1, first);
    }
    app::forall(2, second);
    app::Solver().solve({}, 1);
    app::pick(nullptr);
    return app::Grid<float>() < app::Grid<float>() || app::Grid<int>() < app::Grid<int>();
}
