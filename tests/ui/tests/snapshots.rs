//! Each misuse of the macros, with the compiler's output for it. `TRYBUILD=overwrite` renews the snapshots.

#[test]
#[ignore = "builds again; tests/tools/builds.sh runs it"]
fn matrix_each_mistake_gives_one_error_that_says_the_fix() {
    trybuild::TestCases::new().compile_fail("*.rs");
}
