#[test]
fn each_mistake_gives_one_error_that_says_what_to_do() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
    for entry in std::fs::read_dir("tests/ui").unwrap().map(Result::unwrap) {
        if entry.path().extension().is_some_and(|extension| extension == "stderr") {
            let errors =
                std::fs::read_to_string(entry.path()).unwrap().lines().filter(|line| line.starts_with("error")).count();
            assert_eq!(errors, 1, "{}", entry.path().display());
        }
    }
}
