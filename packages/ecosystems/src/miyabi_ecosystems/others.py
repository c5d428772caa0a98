"""What all languages share, and the little that is known of those without a folder."""

from miyabi_ecosystems.ecosystem import Ecosystem, Paths

ECOSYSTEM = Ecosystem(
    name="others",
    paths=Paths(
        tests="""
            test[_-]*.{rb,c,cpp,lua} *[._-]{test,spec}.{rb,exs,dart,c,cc,cpp} *Test{,s}.{java,kt,cs,php,swift,scala}
        """,
        test_support="""
            test{,s}/ test{,_,-}{data,cases,fixtures}/ /{testing,e2e,fixtures}/ /spec/**/*.{rb,json,yml,yaml}
        """,
        test_set_up="{spec,test}_helper.*",
        runner_settings=".rspec phpunit.xml",
        check_settings="""
            {GNUm,m,M}akefile *.mk [Jj]ustfile Taskfile.{yml,yaml} run{,-,_}{test,check}s.*
            scripts/{test,check,lint,ci}.*
        """,
        tooling="/{example,examples,bench,benches,benchmark,benchmarks,script,scripts,ci,.ci}/",
        lockfiles="""
            {Gemfile,composer,flake,mix,pubspec,Podfile,Chart,renv,rebar,paket,conan,shard,nimble,devbox}.lock
            {symfony,gems,Berksfile,buf,stack.yaml,MODULE.bazel,Puppetfile,Brewfile,mise,devenv}.lock *.gemfile.lock
            packages.lock.json *gradle.lockfile **/gradle/verification-metadata.xml {Package,Cartfile}.resolved
            .terraform.lock.hcl cabal.project.freeze cpanfile.snapshot {,Julia}Manifest.toml
        """,
        manifests="Gemfile composer.json .tool-versions",
        installed=".miyabi-tools .bundle",
        other_code="""
            *.{rb,java,kt,cs,php,swift,scala,c,cc,cpp,cxx,h,hpp,m,lua,ex,exs,erl,dart,pl,pm,t,groovy,zig,hs,clj}
            *.{ml,fs,jl,r,R,nim,ps1,feature}
        """,
    ),
    caches={"MAVEN_OPTS": "-Dmaven.repo.local=maven"},
    hosts="""
        repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
        rubygems.org index.rubygems.org api.nuget.org repo.packagist.org repo.hex.pm pub.dev
    """,
    sources={"Gemfile Gemfile.lock": r"^\s*(source|remote:)"},
)
