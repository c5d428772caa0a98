"""Every check of the project. Plain `nox` runs those that need only Python, git and uv."""

import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.error_on_external_run = False

TOOLS = Path(".tools")
NPM_TOOLS = [
    "@anthropic-ai/claude-code@2.1.358",
    "@google/gemini-cli@0.72.0",
    "@octokit/graphql-schema@16.0.0",
    "@octokit/openapi@24.0.0",
    "@openai/codex@0.177.3",
]
CONDA_TOOLS = ["act=0.2.87", "actionlint=1.7.12", "gitea=1.25.5"]
NPM_PEERS = ["leasot@14.4.0", "miyabi@0.22.0"]
CONDA_PEERS = ["gh=2.102.0"]


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure whole processes beside the peers."""
    install(session, TOOLS / "peers", NPM_PEERS, CONDA_PEERS, "--ignore-scripts")
    session.run("python", "-m", "benchmarks", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session(default=False)
def tools(session: nox.Session) -> None:
    """Install the pinned servers and CLIs under .tools/."""
    install(session, TOOLS, NPM_TOOLS, CONDA_TOOLS)


def install(session: nox.Session, folder: Path, npm: list[str], conda: list[str], *flags: str) -> None:
    if missing := [name for name in ("npm", "micromamba") if not shutil.which(name)]:
        session.error(f"Install {' and '.join(missing)} first; .ci/run shows one way.")
    stamp, wanted = folder / "installed.txt", "\n".join(npm + conda)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    folder.mkdir(parents=True, exist_ok=True)
    session.run(
        "npm", "install", "--prefix", str(folder), "--no-audit", "--no-fund", "--save-exact", *flags, *npm
    )
    prefix = str((folder / "conda").resolve())
    session.run(
        "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", *conda
    )
    stamp.write_text(wanted)
