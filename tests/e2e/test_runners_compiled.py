"""`go test` and `cargo test`, run for real."""

import os

import pytest

from support.runners import SCENARIOS, Project, Sample, statuses
from support.tools import tool

pytestmark = pytest.mark.e2e


def go_file(package, body, *imports):
    return f"package {package}\n" + "".join(f'import "{name}"\n' for name in ("testing", *imports)) + body


GO = Sample(
    command="go test -failfast -timeout 1m ./...",
    files={
        "go.mod": "module example.test/m\ngo 1.21\n",
        "a/a_test.go": go_file(
            "a",
            'func TestBad(t *testing.T) { t.Fatal("boom") }\n'
            "func TestGood(t *testing.T) {}\nfunc TestLater(t *testing.T) { t.Skip() }\n",
        ),
        "b/b_test.go": go_file("b", "func TestOther(t *testing.T) {}\n"),
    },
    keys=tuple(
        f"example.test/m/{name}" for name in ("a.TestBad", "a.TestGood", "a.TestLater", "b.TestOther")
    ),
    names=("TestBad", "TestGood", "TestLater", "TestOther"),
    file="a/a_test.go",
    broken={"c/c_test.go": go_file("c", "func TestC(t *testing.T) { nowhere() }\n")},
    nested={
        "b/n_test.go": go_file(
            "b",
            'func TestN(t *testing.T) { if exec.Command("go", "test", "../a").Run() == nil { t.Fail() } }\n',
            "os/exec",
        )
    },
    killer={"b/k_test.go": go_file("b", "func TestK(t *testing.T) { os.Exit(3) }\n", "os")},
)
CARGO = Sample(
    command="cargo test -q --offline",
    files={
        "Cargo.toml": '[package]\nname = "my-lib"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "mod a;\n",
        "src/a.rs": '#[cfg(test)] mod tests {\n#[test] fn bad() { panic!("boom") }\n'
        "#[test] fn good() {}\n#[test] #[ignore] fn later() {}\n}\n",
        "tests/b.rs": "#[test] fn other() {}\n",
    },
    keys=("my_lib::a::tests::bad", "my_lib::a::tests::good", "my_lib::a::tests::later", "b::other"),
    names=("bad", "good", "later", "other"),
    file="src/a.rs",
    broken={"tests/c.rs": "#[test] fn c() { nowhere() }\n"},
    broken_aborts=True,
    nested={
        "tests/n.rs": '#[test] fn n() { let mut cargo = std::process::Command::new("cargo");\n'
        'assert_eq!(cargo.args(["test", "--lib"]).output().unwrap().status.code(), Some(101)) }\n'
    },
    killer={"tests/k.rs": "#[test] fn k() { std::process::exit(3) }\n"},
)


@pytest.fixture(scope="session")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture
def project(tmp_path, env, go_cache):
    settings = {"GOCACHE": str(go_cache), "GOPROXY": "off", "CGO_ENABLED": "0"}
    return Project(tmp_path, env | settings).on_path(tool("go").parent, tool("cargo").parent, os.defpath)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("sample", [GO, CARGO], ids=["go", "cargo"])
def test_runner(project, sample, scenario):
    project.write(sample.files)
    scenario(project, sample)


def test_a_go_panic_is_a_failed_subtest_in_an_unfinished_run(project):
    body = 'func TestP(t *testing.T) { t.Run("x y", func(*testing.T) { panic("boom") }) }\n'
    project.write({"go.mod": GO.files["go.mod"], "p_test.go": go_file("m", body)})
    report = project.run("go test")
    assert statuses(report) == {"example.test/m.TestP": "failed", "example.test/m.TestP/x_y": "failed"}
    assert ({case.name for case in report.cases.values()}, report.unfinished) == ({"TestP"}, True)
    assert (project.code, "panic: boom" in project.output) == (1, True)


def test_doc_tests_in_a_workspace_keep_their_keys_when_lines_move(project):
    source = "/// ```\n/// assert!(true);\n/// ```\n/// ```\n/// assert!(false);\n/// ```\npub fn f() {}\n"
    project.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["one"]\nresolver = "2"\n',
            "one/Cargo.toml": CARGO.files["Cargo.toml"],
            "one/src/lib.rs": source,
            "one/tests/b.rs": CARGO.files["tests/b.rs"],
        }
    )
    report = project.run("cargo test --workspace")
    key = "my_lib::one/src/lib.rs - f"
    assert statuses(report) == {"one/b::other": "passed", key: "passed", f"{key} (2)": "failed"}
    assert (report.cases[key].file, report.unfinished, project.code) == ("one/src/lib.rs", False, 0)
    project.write({"one/src/lib.rs": "\n" * 6 + source})
    selected = project.run("cargo test --workspace", {key: report.cases[key]})
    assert statuses(selected) == {key: "passed", f"{key} (2)": "failed"}
