//! `#[region]` above and below the attributes that people stack with it. Each still does its job, and the function's
//! own code runs inside the function's region.

/// Fails unless the innermost open region has these words in its name.
#[track_caller]
fn assert_inside(words: &[&str]) {
    let stack = probe::stack();
    assert!(stack.last().is_some_and(|open| words.iter().all(|word| open.name.contains(word))), "in\n{stack}");
}

/// The same after a suspension, which a region around a mere box would not outlast.
async fn assert_resumes_inside(name: &str) {
    tokio::task::yield_now().await;
    assert_inside(&["async fn ", &format!("::{name}")]);
}

macro_rules! stacked {
    ($order:ident, $(#[$above:meta])? .. $(#[$below:meta])?) => {
        mod $order {
            use super::{assert_inside, assert_resumes_inside};
            use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

            $(#[$above])? #[tokio::test] $(#[$below])?
            async fn tokio_test() {
                assert_resumes_inside("tokio_test()").await;
            }

            $(#[$above])? #[actix_rt::test] $(#[$below])?
            async fn actix_test() {
                assert_resumes_inside("actix_test()").await;
            }

            #[tokio::test]
            $(#[$above])? #[serial_test::serial] $(#[$below])?
            async fn serial() {
                assert_resumes_inside("serial()").await;
            }

            $(#[$above])? #[test_log::test(tokio::test)] $(#[$below])?
            async fn test_log() {
                assert_resumes_inside("test_log()").await;
            }

            $(#[$above])? #[test] #[should_panic = "as planned"] $(#[$below])?
            fn plain_test() {
                assert_inside(&["::plain_test()"]);
                panic!("as planned");
            }

            $(#[$above])? #[rstest::rstest] #[case(1, 2)] #[case(2, 4)] $(#[$below])?
            #[tokio::test]
            async fn rstest_cases(#[case] number: u8, #[case] twice: u8) {
                tokio::task::yield_now().await;
                assert_inside(&["::rstest_cases"]);
                assert_eq!(number * 2, twice);
            }

            $(#[$above])? #[test_case::test_case((1, 2) => 3; "sum")] $(#[$below])?
            fn test_cases((a, b): (u8, u8)) -> u8 {
                assert_inside(&["::test_cases"]);
                a + b
            }

            #[test]
            fn runtimes() {
                $(#[$above])? #[tokio::main(flavor = "current_thread")] $(#[$below])?
                async fn on_tokio() -> Result<u8, String> {
                    assert_resumes_inside("on_tokio() -> Result<u8, String>").await;
                    Ok(1)
                }
                $(#[$above])? #[actix_web::main] $(#[$below])?
                async fn on_actix() -> u8 {
                    assert_resumes_inside("on_actix() -> u8").await;
                    2
                }
                assert_eq!((on_tokio(), on_actix()), (Ok(1), 2));
            }

            #[actix_web::test]
            async fn actix_route() {
                use actix_web::{App, test, web};
                $(#[$above])? #[actix_web::post("/sum")] $(#[$below])?
                async fn sum(web::Json((a, b)): web::Json<(u8, u8)>) -> String {
                    assert_resumes_inside("sum(").await;
                    (a + b).to_string()
                }
                let service = test::init_service(App::new().service(sum)).await;
                let request = test::TestRequest::post().uri("/sum").set_json((1, 2)).to_request();
                assert_eq!(test::call_and_read_body(&service, request).await, "3");
            }

            #[tokio::test]
            async fn boxes() {
                $(#[$above])? #[async_recursion::async_recursion] $(#[$below])?
                async fn descend(depth: u8, label: &str) -> usize {
                    assert_resumes_inside("descend(depth: u8, label: &str) -> usize").await;
                    if depth == 0 { label.len() } else { descend(depth - 1, label).await + 1 }
                }
                $(#[$above])? #[async_trait::async_trait] $(#[$below])?
                trait Provided {
                    async fn provided(&self, (a, _): (u8, u8)) -> u8 {
                        assert_resumes_inside("provided(&self, (a, _): (u8, u8)) -> u8").await;
                        a
                    }
                }
                impl Provided for () {}
                struct Either;
                $(#[$above])? #[maybe_async::must_be_async] $(#[$below])?
                impl Either {
                    async fn either(&self) -> u8 {
                        assert_resumes_inside("either(&self) -> u8").await;
                        5
                    }
                }
                assert_eq!((descend(2, "x").await, ().provided((4, 0)).await, Either.either().await), (3, 4, 5));
            }

            #[tokio::test]
            async fn wrappers() {
                $(#[$above])? #[fn_error_context::context("reading {} and {}", a, b)] $(#[$below])?
                async fn read(a: u8, b: &str) -> anyhow::Result<()> {
                    assert_resumes_inside("read(a: u8, b: &str)").await;
                    anyhow::bail!("no {a}")
                }
                $(#[$above])? #[fastrace::trace(properties = { "a": "{a}" })] $(#[$below])?
                async fn traced((a, _): (u8, u8)) -> u8 {
                    assert_resumes_inside("traced((a, _): (u8, u8)) -> u8").await;
                    a
                }
                $(#[$above])? #[async_backtrace::framed] $(#[$below])?
                async fn framed() -> String {
                    assert_resumes_inside("framed() -> String").await;
                    async_backtrace::backtrace().unwrap()[0].to_string()
                }
                assert_eq!(format!("{:#}", read(1, "x").await.unwrap_err()), "reading 1 and x: no 1");
                assert_eq!(traced((6, 0)).await, 6);
                let frame = framed().await;
                assert!(frame.contains("::framed::{{closure}}"), "{frame}");
            }

            #[tokio::test]
            async fn twins() {
                $(#[$above])? #[async_generic::async_generic] $(#[$below])?
                fn twin() {
                    if _async {
                        assert_resumes_inside("twin_async()").await;
                    } else {
                        assert_inside(&["::twin()"]);
                    }
                }
                twin();
                tokio::spawn(twin_async()).await.unwrap();
            }

            #[tokio::test]
            async fn caches() {
                static MISSES: AtomicU32 = AtomicU32::new(0);
                $(#[$above])? #[cached::cached] $(#[$below])?
                async fn fetch(key: u8) -> u8 {
                    assert_resumes_inside("fetch").await;
                    MISSES.fetch_add(1, Relaxed);
                    key
                }
                $(#[$above])? #[memoize::memoize] $(#[$below])?
                fn square(key: u8) -> u8 {
                    assert_inside(&["square(key: u8) -> u8"]);
                    MISSES.fetch_add(1, Relaxed);
                    key * key
                }
                assert_eq!([fetch(3).await, fetch(3).await, square(3), square(3)], [3, 3, 9, 9]);
                assert_eq!(MISSES.load(Relaxed), 2);
            }
        }
    };
}

stacked!(above, #[probe::region] ..);
stacked!(below, .. #[probe::region]);

#[probe::region]
#[cached::cached(key = "u8", convert = "{ _key }")]
async fn keyed_by_an_unused_argument(_key: u8) -> u8 {
    assert_resumes_inside("keyed_by_an_unused_argument").await;
    1
}

#[probe::region]
#[mockall::automock]
trait Mocked {
    fn provided(&self) -> u8 {
        assert_inside(&["::provided(&self) -> u8"]);
        1
    }
}

impl Mocked for () {}

#[tokio::test]
async fn keys_and_mocks_see_what_was_written() {
    let mut mock = MockMocked::new();
    mock.expect_provided().return_const(2);
    assert_eq!((keyed_by_an_unused_argument(0).await, ().provided(), mock.provided()), (1, 1, 2));
}
