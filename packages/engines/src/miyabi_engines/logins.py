"""Where Claude Code, Codex and Gemini CLI keep their logins, and which provider each would use."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from miyabi_engines import clouds, codex_provider
from miyabi_engines.providers import Pointing, Provider, built_in, is_on
from miyabi_engines.settings import EngineSettings
from miyabi_engines.stored import Json, home_of, read_json, read_text, table
from miyabi_workspace import Runner, allowed

Env = Mapping[str, str]

_CLAUDE_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_ANTHROPIC = "https://api.anthropic.com"
_CLOUDS = ("AWS_*", "CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*")


@dataclass(frozen=True)
class Login:
    """The agent keeps `tokens` in `$variable/below`, or else in `~/folder`. `keys` are its variables.

    Each function takes that folder and the environment. `stored` gives the variables that its files add or overrule,
    and `more` its further files, with or without logins.
    """

    variable: str
    folder: str
    tokens: str
    keys: tuple[str, ...]
    fix: str
    stored: Callable[[Path, Env], Env]
    provider: Callable[[Path, Env, Sequence[str]], Provider]
    below: str = ""
    more: Callable[[Path, Env, bool], dict[str, bytes]] = lambda _folder, _env, _logins: {}
    always_private: bool = False

    def home(self, env: Env) -> Path:
        return Path(env[self.variable], self.below) if env.get(self.variable) else home_of(env) / self.folder

    def provider_for(self, env: Env, settings: EngineSettings) -> Provider:
        return self.provider(self.home(env), env, [*settings.command, *settings.args])


def with_stored(login: Login | None, runner: Runner) -> Runner:
    """The agent will not read its own settings, so the provider that they name joins the environment."""
    if login is None:
        return runner
    stored = login.stored(login.home(runner.env), runner.env)
    names = allowed(stored, [*login.keys, *_CLOUDS]).keys() - allowed(stored).keys()
    return replace(runner, env={**runner.env, **{name: stored[name] for name in names}})


def _claude_state(folder: Path, env: Env) -> Json:
    return read_json((folder if env.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json")


def _claude_stored(folder: Path, env: Env) -> Env:
    variables = {
        name: str(value) for name, value in table(read_json(folder / "settings.json"), "env").items()
    }
    key = _claude_state(folder, env).get("primaryApiKey")
    others = any({**variables, **env}.get(name) for name in _CLAUDE_KEYS)
    if key and not others and not read_json(folder / ".credentials.json").get("claudeAiOauth"):
        variables["ANTHROPIC_API_KEY"] = str(key)
    return variables


def _claude_account(folder: Path, env: Env, logins: bool) -> dict[str, bytes]:
    # The rest of this file is history, and MCP servers with their keys.
    state = _claude_state(folder, env) if logins else {}
    account = {key: state[key] for key in ("oauthAccount", "primaryApiKey") if key in state}
    return {".claude.json": json.dumps(account).encode()}


def _claude_provider(_folder: Path, env: Env, _args: Sequence[str]) -> Provider:
    if any(is_on(env, switch) for switch in clouds.ON_AWS):
        return clouds.aws(env)
    if any(is_on(env, switch) for switch in clouds.ON_GOOGLE):
        return clouds.google(env)
    if is_on(env, "CLAUDE_CODE_USE_FOUNDRY"):
        return Provider(hosts=built_in(f"{env.get('ANTHROPIC_FOUNDRY_RESOURCE')}.services.ai.azure.com"))
    keys = {name: env[name] for name in _CLAUDE_KEYS if env.get(name)}
    return Provider(
        env.get("ANTHROPIC_BASE_URL") or _ANTHROPIC,
        keys,
        lambda url: Pointing({} if url == _ANTHROPIC else {"ANTHROPIC_BASE_URL": url}),
        built_in("api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"),
    )


def gemini_method(folder: Path, env: Env) -> str | None:
    """A Google account serves only with a licence, and so with a Cloud project. Without one a key is used."""
    chosen = table(read_json(folder / "settings.json"), "security", "auth").get("selectedType")
    licensed = env.get("GOOGLE_CLOUD_PROJECT") or env.get("GOOGLE_CLOUD_PROJECT_ID")
    if chosen and (chosen != "oauth-personal" or licensed):
        return str(chosen)
    if is_on(env, "GOOGLE_GENAI_USE_VERTEXAI"):
        return "vertex-ai"
    if env.get("GEMINI_API_KEY"):
        return "gemini-api-key"
    return "oauth-personal" if chosen or (folder / "oauth_creds.json").exists() else None


def _gemini_stored(folder: Path, env: Env) -> Env:
    text = read_text(folder / ".env")
    found = re.findall(r"""(?m)^[ \t]*(?:export\s+)?(\w+)\s*=[ \t]*(?:"(.*?)"|'(.*?)'|([^\s#]*))""", text)
    return {name: "".join(value) for name, *value in found if not env.get(name)}


def _gemini_settings(folder: Path, env: Env, logins: bool) -> dict[str, bytes]:
    theirs, method = read_json(folder / "settings.json"), gemini_method(folder, env)
    auth = table(theirs, "security", "auth") | ({"selectedType": method} if method else {})
    settings: Json = {
        **{key: theirs[key] for key in ("model", "privacy") if key in theirs},
        # With no folder trusted, it loads none of the repository's hooks, servers or .env.
        "security": {"auth": auth, "folderTrust": {"enabled": True}},
        "hooksConfig": {"enabled": False},
        "general": {"maxAttempts": 3, **table(theirs, "general"), "enableAutoUpdate": False},
    }
    files = {"settings.json": json.dumps(settings).encode()}
    for name in ("google_accounts.json", "gemini-credentials.json") if logins else ():
        with suppress(OSError):
            files[name] = (folder / name).read_bytes()
    return files


def _gemini_provider(folder: Path, env: Env, _args: Sequence[str]) -> Provider:
    method = gemini_method(folder, env)
    if method == "vertex-ai":
        return clouds.google(env)
    if method != "gemini-api-key":
        return Provider(
            hosts=built_in(*(f"{name}.googleapis.com" for name in ("cloudcode-pa", "oauth2", "www")))
        )
    return Provider(
        env.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com",
        {name: env[name] for name in ["GEMINI_API_KEY"] if env.get(name)},
        lambda url: Pointing({"GOOGLE_GEMINI_BASE_URL": url}),
    )


CLAUDE = Login(
    "CLAUDE_CONFIG_DIR",
    ".claude",
    ".credentials.json",
    (
        *_CLAUDE_KEYS,
        "ANTHROPIC_*",
        "CLAUDE_CODE_USE_*",
        "CLAUDE_CODE_SKIP_*",
        "CLAUDE_CODE_MAX_*",
        "DISABLE_TELEMETRY",
    ),
    "Run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN. On macOS the sandbox hides "
    "the keychain, so use a variable there; `claude setup-token` gives a token for a subscription.",
    _claude_stored,
    _claude_provider,
    more=_claude_account,
)
CODEX = Login(
    "CODEX_HOME",
    ".codex",
    "auth.json",
    ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
    "Run `codex login`, or set CODEX_API_KEY.",
    codex_provider.stored_variables,
    codex_provider.provider,
)
GEMINI = Login(
    "GEMINI_CLI_HOME",
    ".gemini",
    "oauth_creds.json",
    (
        "GEMINI_API_KEY",
        "GEMINI_MODEL",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_VERTEX_BASE_URL",
        "GOOGLE_GENAI_*",
        "GOOGLE_CLOUD_PROJECT*",
        "GOOGLE_CLOUD_LOCATION",
    ),
    "Set GEMINI_API_KEY. Signing in with `gemini` needs a Code Assist licence and GOOGLE_CLOUD_PROJECT: "
    "personal Google accounts are no longer served.",
    _gemini_stored,
    _gemini_provider,
    below=".gemini",
    more=_gemini_settings,
    # It has no flag to ignore the folders that the operator trusts.
    always_private=True,
)
