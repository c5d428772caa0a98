# `cargo test` runs with its build messages as JSON, which tell the targets apart. awk keeps them off the screen.
toolchain=
case ${1-} in +*) toolchain=$1 && shift ;; esac
testing=
for arg; do
    case $testing:$arg in
    :test | :t) testing=1 ;;
    :-*) ;;
    :*) break ;;
    *:--no-run | *:--list | *:-h | *:--help | *:--message-format* | *:--format*) testing= && break ;;
    esac
done
[ -n "$testing" ] && command -v awk >/dev/null && start_report cargo || exec "$shim_real" $toolchain "$@"

only=$shim_folder/cargo-tests
if [ -f "$only" ] && ! [ -s "$only" ]; then
    echo finished >>"$shim_report"
    exit 0
fi
place=before targets=
for arg; do
    shift
    case $place:$arg in
    *:-q | *:--quiet | *:--no-fail-fast | after:--nocapture | after:--no-capture | after:--fail-fast) continue ;;
    before:test | before:t)
        place=among
        set -- "$@" test --no-fail-fast --message-format=json-render-diagnostics
        continue
        ;;
    among:--)
        place=after
        ;;
    among:--lib | among:--doc | among:--all-targets | among:--bin* | among:--test* | among:--example* | among:--bench*)
        targets=1
        ;;
    esac
    set -- "$@" "$arg"
done
set -f
filters=
if [ -f "$only" ]; then
    { read -r filters && read -r without_docs; } <"$only"
    [ $place = among ] && [ -z "$targets" ] && set -- "$@" $without_docs
    case " $* " in *" --exact "*) filters= ;; esac
fi
[ $place = after ] || [ -z "$filters" ] || set -- "$@" --

# Probes cannot tell apart tests that run at once.
[ -e "$shim_folder/watched" ] && export RUST_TEST_THREADS=1
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false RUST_TEST_NOCAPTURE=0 INSTA_UPDATE=no
{
    "$shim_real" $toolchain "$@" $filters 2>&1
    printf '\nexit %s\n' $?
} | report=$shim_report awk '
BEGIN { report = ENVIRON["report"] }
/^exit [0-9]+$/ { code = $2; next }
/^\{"reason":/ { if (/"test":true/ || /"doctest":true/) print >> report; next }
{ print; print >> report }
/^running [0-9]+ tests?$/ { open = 1 }
/^test result: / { open = 0; if (/FAILED/) failing++ }
/^error: (doc)?test failed, to rerun/ { errors++; if (open) cut = 1 }
/^error: could not compile/ { cut = 1 }
END {
    if (code == "") exit 1
    # Each failed target must have ended with its own summary.
    if (cut || open || (code != 0 && (!failing || errors > failing))) exit code
    print "finished" >> report
}'
