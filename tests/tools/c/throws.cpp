// An exception skips PROBE_END.
#include <probe.h>

namespace {

void parse(bool valid) {
    PROBE_BEGIN(token, "parse", 0);
    if (!valid) {
        throw 1;
    }
    PROBE_END(token);
}

} // namespace

int main() {
    PROBE_SCOPE("whole", 0);
    try {
        parse(false);
    } catch (int) {
        PROBE_SCOPE("recover", 0);
    }
}
