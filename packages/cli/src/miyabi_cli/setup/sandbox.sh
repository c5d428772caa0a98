# If this fails, Miyabi says what is missing before it runs anything.
set +e
as_root() { if [ "$EUID" = 0 ]; then "$@"; else sudo --non-interactive "$@"; fi; }
apt() { as_root apt-get update --quiet && as_root apt-get install --quiet --yes "$@"; }
if [ "$RUNNER_OS" = macOS ]; then
  SANDBOX_TOOL=srt
  command -v rg || brew install ripgrep
else
  command -v bwrap || apt bubblewrap
  [ "$SANDBOX_TOOL" != srt ] || apt ripgrep socat
  # Ubuntu otherwise denies bubblewrap the user namespace that it needs.
  as_root sysctl kernel.apparmor_restrict_unprivileged_userns=0
fi
[ "$SANDBOX_TOOL" != srt ] || command -v srt || npm install --global @anthropic-ai/sandbox-runtime@0.0.78
exit 0
