// Scope guards in templates, members and exceptions, and each counter and control call.
#include <drhook.h>
#include <exception>
#include <probe.h>

namespace shapes {

template <typename T> struct Box {
    T twice(T value) const {
        PROBE_FUNCTION(1);
        return value + value;
    }
};

void fail() {
    PROBE_SCOPE_IN("failing", 2, "task");
    throw std::exception();
}

} // namespace shapes

int main() {
    probe_set_level(2);
    probe_exit(probe_enter(probe_region_register("warm-up", 0, nullptr, __FILE__, __LINE__)));
    probe_reset();
    PROBE_BEGIN(whole, "whole", 0);
    try {
        shapes::fail();
    } catch (const std::exception &) {
        shapes::Box<int>().twice(1);
        shapes::Box<double>().twice(1);
    }
    probe_pause();
    shapes::Box<int>().twice(1);
    probe_resume();
    PROBE_END(whole);

    probe_gauge *depth = probe_gauge_register("depth", "Open things.", 0, nullptr);
    probe_gauge_set(depth, 5);
    probe_gauge_add(depth, -2);
    probe_histogram_record(probe_histogram_register("sizes", nullptr, 0, nullptr), 4096);
    probe_timer *waiting = probe_timer_register("waiting", nullptr, 0, nullptr);
    probe_timer_stop(waiting, probe_timer_start(waiting));
    probe_metadata("grid", "8x8");
    probe_step();
    probe_flush();
    probe_finish();
    return drhook_active();
}
