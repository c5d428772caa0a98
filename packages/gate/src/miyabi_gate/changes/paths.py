"""What a path's name says about it. Patterns match as in `.gitignore`."""

import re
from functools import cache
from itertools import product
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from miyabi_ecosystems.table import ecosystem_of

_SCRIPT = "js,jsx,ts,tsx,[cm][jt]s"
_LOCKFILES = """
    {uv,poetry,pdm,Pipfile,Cargo,Gemfile,composer,yarn,bun,deno,flake,mix,pixi,pubspec,Podfile,Chart}.lock
    {Gopkg,glide,renv,rebar,paket,conan,shard,nimble,devbox,symfony,gems,Berksfile,buf,stack.yaml}.lock
    {MODULE.bazel,Puppetfile,Brewfile,mise,devenv}.lock *.{gemfile,py}.lock requirements*.lock bun.lockb
    package-lock.json npm-shrinkwrap.json packages.lock.json pnpm-lock.yaml go.sum go.work.sum pylock{,.*}.toml
    *gradle.lockfile **/gradle/verification-metadata.xml {Package,Cartfile}.resolved .terraform.lock.hcl
    conda-lock.{yml,yaml} cabal.project.freeze cpanfile.snapshot {,Julia}Manifest.toml
    .pnp.{cjs,js,loader.mjs,data.json} **/.yarn/cache/*.zip
"""
_REQUIREMENTS = "*{requirements,constraints}*.{txt,in} **/*{requirements,constraints}*/**/*.{txt,in}"
_MANIFESTS = """
    pyproject.toml setup.{py,cfg} Pipfile uv.toml package.json pnpm-workspace.yaml .npmrc .yarnrc{,.yml}
    Cargo.toml go.mod Gemfile composer.json .python-version .nvmrc .tool-versions **/patches/*.patch
"""
_TYPE_TESTS = "*[._-]{test,spec}-d.{ts,tsx,[cm]ts} test-d/ *.tst.{ts,tsx}"
_TEST_FILES = f"""
    test[_-]*.{{py,{_SCRIPT},sh,rb,c,cpp,lua}} test{{,s}}.{{py,js,ts,[cm][jt]s,sh,rs}} *_tests.rs *.bats
    *[._-]{{test,spec,cy}}{{,-d}}.{{py,{_SCRIPT},go,rs,rb,sh,exs,dart,c,cc,cpp}}
    *Test{{,s}}.{{java,kt,cs,php,swift,scala}}
"""
_TEST_SUPPORT = """
    test{,s}/ __{tests,mocks,fixtures}__/ test{,_,-}{data,cases,fixtures}/ /{testing,e2e,fixtures}/
    /spec/**/*.{rb,js,json,yml,yaml} conftest.py
"""
_OTHER_CODE = """
    *.{rb,java,kt,cs,php,swift,scala,c,cc,cpp,cxx,h,hpp,m,lua,ex,exs,erl,dart,bats,pl,pm,t,coffee,groovy,zig,hs,clj}
    *.{ml,fs,jl,r,R,nim,pyx,ps1,vue,svelte,astro,feature}
"""
_DATA_FOLDERS = {"testdata", "fixtures", "__fixtures__", "data", "snapshots", "__snapshots__"}
_SNAPSHOTS = "**/{__snapshots__,snapshots}/**/*.{txt,json} *.{snap,snapshot,ambr,golden}"
_DOCS = """
    /doc{,s}/ /{mkdocs.yml,.readthedocs.yml,.readthedocs.yaml,CITATION.cff}
    /{changelog,changelog.d,news}/*[0-9].[a-z][a-z][a-z][a-z]*
"""
_NOTICES = "{README,CHANGELOG,CHANGES,HISTORY,NEWS,LICEN[CS]E,COPYING,NOTICE,AUTHORS}{,.md,.rst,.txt}"


def matches(patterns: str, path: str) -> bool:
    """`patterns` are parted by spaces, and `{a,b}` stands for either. Only one that ends in `/` names a folder."""
    files, folders = _compiled(patterns)
    return folders.match_file(path) or (
        files.match_file(path) and not files.match_file(path.rpartition("/")[0])
    )


@cache
def _compiled(patterns: str) -> tuple[GitIgnoreSpec, GitIgnoreSpec]:
    lines: list[str] = []
    for pattern in patterns.split():
        choices = (piece.split(",") for piece in pattern.replace("}", "{").split("{"))
        lines += map("".join, product(*choices))
    folders = [line for line in lines if line.endswith("/")]
    return _spec(*(line for line in lines if line not in folders)), _spec(*folders)


@cache
def _spec(*lines: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines)


def is_lockfile(path: str) -> bool:
    return matches(_LOCKFILES, path)


def is_requirements(path: str) -> bool:
    return matches(_REQUIREMENTS, path)


def decides_setup(path: str) -> bool:
    return is_lockfile(path) or is_requirements(path) or matches(_MANIFESTS, path)


def is_test_file(path: str) -> bool:
    """Named as runners expect of a file that holds tests."""
    return matches(_TEST_FILES, path)


def is_type_test(path: str) -> bool:
    return matches(_TYPE_TESTS, path)


def is_snapshot(path: str) -> bool:
    return matches(_SNAPSHOTS, path)


def belongs_to_tests(path: str) -> bool:
    return matches(_TEST_SUPPORT, path) or is_test_file(path) or is_snapshot(path) or is_type_test(path)


def snapshot_owner(path: str) -> str | None:
    """The test file that jest, vitest or syrupy keeps a snapshot for."""
    file = PurePosixPath(path)
    if not (is_snapshot(path) and file.parent.name == "__snapshots__"):
        return None
    name = f"{file.stem}.py" if file.suffix == ".ambr" else file.stem
    return str(file.parent.parent / name) if "." in name else None


def is_code(path: str) -> bool:
    """Rather than a sample that tests read, which may be in any language."""
    return is_test_file(path) or (is_program(path) and _DATA_FOLDERS.isdisjoint(path.split("/")[:-1]))


def is_program(path: str) -> bool:
    return ecosystem_of(path) is not None or matches(_OTHER_CODE, path)


def subject_of(path: str) -> str:
    """The name that a source file and the file of its tests usually share."""
    file = PurePosixPath(path)
    name = re.sub(r"^test[_-]|[_-](test|spec)s?$", "", file.name.partition(".")[0].strip("_"))
    return file.parent.name if name in ("init", "index", "mod", "test", "tests") else name


def is_docs(path: str) -> bool:
    prose = path.lower().endswith((".md", ".mdx", ".rst", ".adoc")) and not matches("src/ lib/", path)
    return prose or matches(_DOCS, path) or matches(_NOTICES, path)
