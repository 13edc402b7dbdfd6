//! In a debug build, a chain of marked async functions takes hardly more stack than an unmarked one.
// expect: read 1
// expect: top 1
// expect: boxed 1
use std::hint::black_box;
use std::task::{Context, Poll, Waker};

#[inline(never)]
fn stack_pointer() -> usize {
    let local = 0u8;
    black_box(&raw const local).addr()
}

macro_rules! chain {
    ($(#[$mark:meta])? $name:ident) => {
        $(#[$mark])?
        mod $name {
            async fn read() -> usize {
                let buffer = [1u8; 65536];
                std::future::ready(()).await;
                super::black_box(&buffer);
                super::stack_pointer()
            }
            async fn a() -> usize { read().await }
            async fn b() -> usize { a().await }
            async fn c() -> usize { b().await }
            async fn d() -> usize { c().await }
            async fn e() -> usize { d().await }
            async fn f() -> usize { e().await }
            pub async fn top() -> usize { f().await }
            #[async_trait::async_trait]
            #[allow(dead_code)]
            pub trait Boxed {
                async fn boxed(&self) -> usize {
                    let buffer = [1u8; 1 << 20];
                    std::future::ready(()).await;
                    super::black_box(&buffer).len()
                }
            }
            impl Boxed for () {}
        }
    };
}
chain!(unmarked);
chain!(#[probe::region] marked);

fn stack_of(future: impl Future<Output = usize>) -> usize {
    let (mut future, start) = (Box::pin(future), stack_pointer());
    let Poll::Ready(deepest) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) else { unreachable!() };
    start - deepest
}

fn main() {
    let (unmarked, marked) = (stack_of(unmarked::top()), stack_of(marked::top()));
    println!("{marked} bytes, and {unmarked} unmarked");
    assert!(marked < unmarked + unmarked / 50);
    // Boxing the future takes its size once, and there is no room for a second copy.
    let small = std::thread::Builder::new().stack_size(3 << 19);
    assert!(small.spawn(|| Box::pin(marked::Boxed::boxed(&())).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()).unwrap().join().unwrap());
}
