"""Go."""

from miyabi_ecosystems.ecosystem import Ecosystem, Paths

ECOSYSTEM = Ecosystem(
    name="go",
    endings=(".go",),
    runners=("go",),
    compiles=True,
    paths=Paths(
        tests="*[._-]{test,spec}.go",
        check_settings=".golangci.*",
        lockfiles="go.sum go.work.sum {Gopkg,glide}.lock",
        manifests="go.mod",
    ),
    caches={"GOCACHE": "go-build", "GOMODCACHE": "go-modules", "GOLANGCI_LINT_CACHE": "golangci-lint"},
    hosts="proxy.golang.org sum.golang.org",
    # The proxy redirects to it for large modules. Anyone can store files there.
    hosts_by_file={"go.mod": "storage.googleapis.com"},
)
