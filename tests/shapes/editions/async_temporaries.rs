//! An async body's last temporaries drop before its arguments, whatever the edition, and `self` drops last.
// expect: locked 1
// expect: Loud::marked 2
// expect: marked_plain 1
use probe::region;
use std::cell::RefCell;
use std::future::Future;
use std::sync::Mutex;
use std::task::{Context, Waker};

struct Loud<'a>(char, &'a RefCell<String>);

impl Drop for Loud<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
    }
}

#[region]
async fn locked(m: Mutex<u8>) -> u8 {
    *m.lock().unwrap()
}

macro_rules! define {
    ($(#[$attribute:meta])* $name:ident $plain:ident) => {
        impl Loud<'_> {
            $(#[$attribute])*
            async fn $name(self, mut a: Loud<'_>, (_b, _): (Loud<'_>, Loud<'_>), ref _r: Loud<'_>, _: Loud<'_>) -> char {
                let _local = Loud('l', a.1);
                a.0 = 'A';
                tokio::task::yield_now().await;
                Loud('t', a.1).0
            }
        }
        $(#[$attribute])*
        fn $plain(a: Loud<'_>) -> char {
            let _local = Loud('l', a.1);
            Loud('t', a.1).0
        }
    };
}
define!(bare bare_plain);
define!(#[region] marked marked_plain);

macro_rules! order {
    ($name:ident, $polls:expr) => {{
        let log = RefCell::default();
        let loud = |c| Loud(c, &log);
        let mut future = Box::pin(loud('s').$name(loud('a'), (loud('b'), loud('c')), loud('r'), loud('z')));
        for _ in $polls {
            let _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            log.borrow_mut().push('|');
        }
        drop(future);
        log.take()
    }};
}

fn main() {
    assert_eq!(order!(marked, 0..0), order!(bare, 0..0));
    assert_eq!(order!(marked, 0..1), order!(bare, 0..1));
    assert_eq!(order!(marked, 0..2), order!(bare, 0..2));

    let (bare, marked) = (RefCell::default(), RefCell::default());
    assert_eq!(bare_plain(Loud('a', &bare)), marked_plain(Loud('a', &marked)));
    assert_eq!(bare, marked);

    assert_eq!(tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(locked(Mutex::new(3))), 3);
}
