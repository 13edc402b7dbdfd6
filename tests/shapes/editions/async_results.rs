//! Async functions that diverge, or whose result is uninhabited or holds `impl Trait`, warn of nothing.
// expect: nested 1
// expect: borrowed 1
// expect: unit 1
// expect: infallible 1
#![deny(warnings)]
#![forbid(unreachable_code, unreachable_patterns, unused_braces, unused_parens, unused_mut, unused_variables)]
use probe::region;
use std::convert::Infallible;
use std::fmt::Debug;

#[region]
async fn never() -> ! { panic!() }

#[region]
async fn uninhabited() -> Infallible { loop {} }

#[region]
async fn unfinished() -> u8 { todo!() }

#[region]
async fn infallible() -> Result<u8, Infallible> { return Ok(1); }

#[region]
async fn unit() {}

#[region]
async fn nested(text: &str) -> Result<(impl Fn(u8) -> u8 + Copy, [impl Iterator<Item = impl Debug>; 1]), Box<dyn Debug>> {
    match text.parse::<u8>() {
        Ok(n) => Ok((move |x| x + n, [0..n])),
        Err(error) => Err(Box::new(error)),
    }
}

#[region]
async fn borrowed<T>(value: &T) -> &(impl Debug + Sized) where T: Debug { value }

#[tokio::main(flavor = "current_thread")]
async fn main() {
    drop((never(), uninhabited(), unfinished(), unit().await, Box::new(0)));
    assert_eq!((nested("2").await.unwrap().0)(1), 3);
    assert_eq!(format!("{:?} {:?}", borrowed(&1).await, infallible().await), "1 Ok(1)");
}
