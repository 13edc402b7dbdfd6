mod metrics {
    probe::counters! {
        pub static UNKNOWN: Total;
    }
}

use metrics::UNKNOWN;

probe::counters! {
    static WITHOUT_KIND;
    static WITH_VALUE: Sum = 0;
    #[counter(name = "depth")]
    static NAMED: Gauge;
    static WITH_COMMA: Sum,
    static NEXT: Sum;
    static FINE: Sum;
}

probe::counters!(const CONSTANT: Sum;);

fn main() {
    probe::counters!(static mut MUTABLE: Sum;);
    UNKNOWN.add(1);
    WITHOUT_KIND.add(1);
    WITH_VALUE.add(1);
    NAMED.sub(1);
    WITH_COMMA.add(1);
    NEXT.add(1);
    FINE.add(1);
    CONSTANT.add(1);
    MUTABLE.add(1);
}
