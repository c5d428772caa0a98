"""Shell scripts."""

from miyabi_ecosystems.ecosystem import Ecosystem, Paths

ECOSYSTEM = Ecosystem(
    name="shell",
    endings=(".sh", ".bash"),
    paths=Paths(
        tests="test[_-]*.sh test{,s}.sh *[._-]{test,spec}.sh *.bats",
        check_settings="{ci,*test*,*check*,*lint*}.{sh,bash} {,.}ci/*.{sh,bash}",
        other_code="*.bats",
    ),
)
