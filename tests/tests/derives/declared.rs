//! Four sets of probes whose texts are looked for in the binary. Each text is the set's word and then its own.

const COARSE: u8 = 1;
const FINE: u8 = 2;
const TASK: &str = "task";

macro_rules! set {
    ($module:ident, $event:ident, $field:ident, $variant:ident, $exit:ident, $phase:ident, $counter:ident,
     $description:literal, $($settings:tt)*) => {
        #[allow(non_camel_case_types, non_upper_case_globals)]
        mod $module {
            #[derive(probe::Event)]
            #[event(outcome = Ended, decode = describe, $($settings)*)]
            struct $event { #[event(sum)] $field: u8 }

            #[derive(probe::Outcome)]
            enum Ended { $variant { #[event(sum)] $exit: u8 } }

            fn describe(_: &$event) -> String {
                concat!(stringify!($module), "_decoded").to_owned()
            }

            #[derive(probe::Phase)]
            #[phase($($settings)*)]
            enum Stage { $phase }

            probe::counters! {
                #[doc = $description]
                #[counter($($settings)*)]
                static $counter: Sum;
            }

            pub fn run() {
                let event = $event { $field: 1 };
                event.emit();
                event.begin().end(Ended::$variant { $exit: 1 });
                drop(event.begin_detached());
                drop(probe::Region::named("kernel").register().enter_with(event));
                Stage::$phase.switch();
                Stage::stop();
                $counter.add(1);
                println!("{} {} {}", $event::enabled(), Stage::enabled(), $counter.get());
            }
        }
    };
}

set!(kept, kept_event, kept_field, kept_variant, kept_exit, kept_phase, kept_counter, "kept_description",
    level = crate::COARSE);
set!(fine, fine_event, fine_field, fine_variant, fine_exit, fine_phase, fine_counter, "fine_description",
    level = 2);
set!(constant, constant_event, constant_field, constant_variant, constant_exit, constant_phase, constant_counter,
    "constant_description", level = crate::FINE);
set!(task, task_event, task_field, task_variant, task_exit, task_phase, task_counter, "task_description",
    category = crate::TASK);

fn main() {
    kept::run();
    fine::run();
    constant::run();
    task::run();
    eprintln!("{:?}", Vec::from_iter(probe::catalog().iter().map(|entry| entry.path)));
}
