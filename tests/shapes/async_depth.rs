//! A chain of seventeen, callers first, stays within the compiler's default recursion limit.
// expect: l17 1
// expect: l1 1
macro_rules! chain {
    ($($outer:ident $inner:ident),*) => {$(
        #[probe::region]
        async fn $outer() -> u8 {
            $inner().await
        }
    )*};
}

#[probe::region]
async fn l1() -> u8 {
    std::future::ready(1).await
}

chain!(l17 l16, l16 l15, l15 l14, l14 l13, l13 l12, l12 l11, l11 l10, l10 l9, l9 l8, l8 l7, l7 l6, l6 l5, l5 l4, l4 l3, l3 l2, l2 l1);

fn main() {
    assert!(Box::pin(l17()).as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_ready());
}
