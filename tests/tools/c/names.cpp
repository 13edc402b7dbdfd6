// Each way to write a name that is the same at every call.
#include <probe.h>

namespace {

constexpr const char *by_constexpr = "constexpr";
const char *const by_const = "const";
const char by_array[] = "array";
const char *const table[] = {"unused", "table"};

constexpr const char *by_function() { return "function"; }

struct Stage {
    static constexpr const char *member = "member";
    static const char *const defined_later;
};

template <typename Named> inline void in_template() { PROBE_SCOPE(Named::member, 0); }

void in_function() { PROBE_SCOPE(__func__, 0); }

} // namespace

int main() {
    const char *const local = "local";
    PROBE_SCOPE("literal", 0);
    PROBE_SCOPE(by_constexpr, 0);
    PROBE_SCOPE_IN(by_const, 0, nullptr);
    PROBE_SCOPE(by_array, 0);
    PROBE_SCOPE(table[1], 0);
    PROBE_SCOPE(by_function(), 0);
    PROBE_SCOPE(Stage::defined_later, 0);
    PROBE_BEGIN(token, local, 0);
    PROBE_END(token);
    in_template<Stage>();
    in_function();
    [] { PROBE_SCOPE("lambda", 0); }();
}

const char *const Stage::defined_later = "later";
