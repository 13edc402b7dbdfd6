// An exception skips PROBE_END.
#include <exception>
#include <probe.h>

namespace {

void parse(bool valid) {
    PROBE_BEGIN(token, "parse", 0);
    if (!valid) {
        throw std::exception();
    }
    PROBE_END(token);
}

} // namespace

int main() {
    PROBE_SCOPE("whole", 0);
    try {
        parse(false);
    } catch (const std::exception &) {
        PROBE_SCOPE("recover", 0);
    }
}
