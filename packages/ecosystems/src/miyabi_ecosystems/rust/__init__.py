"""Rust."""

from miyabi_ecosystems.ecosystem import ANY_LINE, Ecosystem, Paths, Signs

ECOSYSTEM = Ecosystem(
    name="rust",
    endings=(".rs",),
    runners=("cargo",),
    compiles=True,
    paths=Paths(
        tests="test{,s}.rs *_tests.rs *[._-]{test,spec}.rs",
        collected="*.rs",
        check_settings="**/.cargo/config{,.toml}",
        tooling="build.rs",
        lockfiles="Cargo.lock",
        manifests="Cargo.toml",
    ),
    signs=Signs(exemptions="![allow(warnings)] ![allow(clippy::all)]"),
    caches={"CARGO_HOME": "cargo", "RUSTUP_HOME": "rustup"},
    hosts="index.crates.io static.crates.io static.rust-lang.org",
    sources={
        ".cargo/config .cargo/config.toml": ANY_LINE,
        "Cargo.toml Cargo.lock": r'\bgit *=|source = "(git|sparse)\+',
    },
)
