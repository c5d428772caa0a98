# `go test` runs with -json. The events go to the report, and awk prints them as plain text.
case ${1-}:${3-} in -C:test) cd "$2" && shift 2 || exit ;; esac
[ "${1-}" = test ] && command -v awk >/dev/null || exec "$shim_real" "$@"
for arg; do
    case ${arg#-} in -args | args) break ;; esac
    case $arg in -c | -h | -help | --help | -n | -list* | -fuzz | -fuzz=* | -C | -C=*) exec "$shim_real" "$@" ;; esac
done
start_report go || exec "$shim_real" "$@"
shift

only=$shim_folder/go-packages
raw= verbose= packages= tags= place=before value= skip=
for arg; do
    shift
    flag=${arg#-}
    flag=${flag#-}
    flag=${flag#test.}
    if [ -n "$skip" ]; then
        skip=
        continue
    elif [ -n "$value" ]; then
        [ "$value" = tags ] && tags=$arg
        value=
    elif [ $place != rest ]; then
        case $arg in
        -*)
            [ $place = among ] && place=after
            case $flag in
            args) place=rest ;;
            count) skip=1 && continue ;;
            json | json=true) raw=1 && continue ;;
            count=* | failfast | failfast=*) continue ;;
            v | v=true) verbose=1 && continue ;;
            tags=*) tags=${flag#tags=} ;;
            asmflags | bench | benchtime | blockprofile | blockprofilerate | buildmode | compiler | covermode | \
                coverpkg | coverprofile | cpu | cpuprofile | exec | fuzztime | gccgoflags | gcflags | installsuffix | \
                ldflags | memprofile | memprofilerate | mod | modfile | mutexprofile | mutexprofilefraction | o | \
                outputdir | overlay | p | parallel | pgo | pkgdir | run | shuffle | skip | tags | timeout | toolexec | \
                trace | vet) value=$flag ;;
            *=* | a | asan | benchmem | buildvcs | cover | fullpath | modcacherw | msan | race | short | trimpath | work | x) ;;
            # After a flag of the test's own, go takes nothing for a package.
            *) place=after ;;
            esac
            ;;
        *)
            if [ $place != after ]; then
                place=among packages="$packages $arg"
                continue
            fi
            ;;
        esac
    fi
    set -- "$@" "$arg"
done

# Probes cannot tell apart tests that run at once.
[ -e "$shim_folder/watched" ] && set -- -parallel=1 "$@"
set -f
listed=$("$shim_real" list -e ${tags:+"-tags=$tags"} -f 'package {{.ImportPath}} {{.Dir}}' $packages 2>/dev/null)
printf '%s\n' "$listed" >>"$shim_report"
if [ -f "$only" ] && [ -n "$listed" ]; then
    selected=$(printf '%s\n' "$listed" | awk '
        FILENAME != "-" { wanted[$0]; next }
        { folder = substr($0, length($1 $2 ENVIRON["MIYABI_ROOT"]) + 3) }
        $2 in wanted || (folder == "" ? "/" : folder) in wanted { print $2 }' "$only" -)
    if [ -z "$selected" ]; then
        echo finished >>"$shim_report"
        exit 0
    fi
    [ "$selected" = command-line-arguments ] || packages=$selected
    read -r pattern <"$shim_folder/go-tests"
    set -- "-run=$pattern" "$@"
fi

{
    "$shim_real" test $packages -json -count=1 -failfast=false "$@" 2>&1
    echo "exit $?"
} | report=$shim_report raw=$raw verbose=$verbose awk '
function field(name) {
    if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
    return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}
function plain(text) {
    gsub(/\\\\/, "\001", text); gsub(/\\n/, "\n", text); gsub(/\\t/, "\t", text); gsub(/\\"/, "\"", text)
    gsub(/\\u003c/, "<", text); gsub(/\\u003e/, ">", text); gsub(/\\u0026/, "\\&", text); gsub(/\001/, "\\", text)
    return text
}
BEGIN { report = ENVIRON["report"]; raw = ENVIRON["raw"]; verbose = ENVIRON["verbose"] }
/^exit [0-9]+$/ { code = $2; next }
{ print >> report }
raw || !/^\{/ { print }
/^FAIL.*\[build failed\]$/ { failed = ended = 1 }
/^\{/ {
    action = field("Action"); test = field("Test"); key = field("Package") " " test; output = field("Output")
    if (test ~ /^Benchmark/) test = ""
    if (action == "run" && test != "") running[key]
    if (output ~ /^(panic|fatal error): /) panicked[field("Package")]
    if (output ~ /\[(build|setup) failed\]/) { failed = 1; explained[field("Package")] }
    if (test == "" || verbose) { if (!raw) printf "%s", plain(output) }
    else if (output !~ /^=== /) held[key] = held[key] output
    if (action == "pass" || action == "fail" || action == "skip") {
        if (action == "fail" && test != "") { failed = 1; explained[field("Package")]; if (!raw) printf "%s", plain(held[key]) }
        if (action == "fail" && test == "" && (field("Package") in panicked || !(field("Package") in explained))) cut = 1
        if (test == "") ended = 1
        delete running[key]; delete held[key]
    }
}
END {
    for (key in running) { cut = 1; if (!raw) printf "%s", plain(held[key]) }
    if (code == "") exit 1
    if (code == 0 ? cut : code > 2 || cut || !ended || !failed) exit code
    print "finished" >> report
}'
