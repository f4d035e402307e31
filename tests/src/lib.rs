//! What the tests share.

/// How many cases a seeded test runs: `usual`, unless `KILN_CASES` asks for another number.
pub fn cases(usual: u64) -> u64 {
    std::env::var("KILN_CASES").map_or(usual, |text| text.parse().expect("KILN_CASES is a whole number"))
}
