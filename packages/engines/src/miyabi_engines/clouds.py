"""A model on AWS or Google Cloud: the login that the cloud's own tools stored, and the hosts that it is for."""

import configparser
import hashlib
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from miyabi_engines.providers import Provider, built_in, is_on
from miyabi_engines.stored import home_of, read_text

_AWS_FILES = {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "credentials"}
_AWS_APIS = {
    "CLAUDE_CODE_USE_MANTLE": "bedrock-mantle",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "aws-external-anthropic",
}
# Claude Code takes its login from a cloud with any of these on.
ON_AWS = ("CLAUDE_CODE_USE_BEDROCK", *_AWS_APIS)
ON_GOOGLE = ("CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD")
_GOOGLE_VARIABLES = ("CLOUD_ML_REGION", "VERTEX_REGION_*", "GCLOUD_PROJECT", "GOOGLE_CLOUD_*")


def aws(env: Mapping[str, str]) -> Provider:
    """Lends the profile in use and those that it draws on. The user's other accounts stay out of sight."""
    folder = home_of(env) / ".aws"
    files = {
        variable: _ini(Path(env.get(variable) or folder / name)) for variable, name in _AWS_FILES.items()
    }
    wanted, values = [env.get("AWS_PROFILE") or "default"], dict[str, str]()
    for name in wanted:
        for file in files.values():
            for section in (dict(file[title]) for title in (name, f"profile {name}") if title in file):
                values = section | values
                session = [f"sso-session {section['sso_session']}"] if "sso_session" in section else []
                wanted += [
                    one for one in (section.get("source_profile"), *session) if one and one not in wanted
                ]
    session_name = values.get("sso_session") or values.get("sso_start_url", "")
    token = folder / "sso/cache" / f"{hashlib.sha1(session_name.encode()).hexdigest()}.json"
    region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or values.get("region", "us-east-1")
    services = [f"{service}.{region}" for service in ("bedrock-runtime", "bedrock", "sts")]
    services += [
        f"{name}.{values['sso_region']}" for name in ("oidc", "portal.sso") if "sso_region" in values
    ]
    identity = [Path(path) for path in [env.get("AWS_WEB_IDENTITY_TOKEN_FILE")] if path]
    hosts = [f"{service}.amazonaws.com" for service in services]
    hosts += [f"{service}.{region}.api.aws" for switch, service in _AWS_APIS.items() if is_on(env, switch)]
    return Provider(
        hosts=built_in(*hosts),
        pass_env=("AWS_*",),
        readable=(token, *identity),
        files={variable: _only(file, wanted) for variable, file in files.items()},
    )


def google(env: Mapping[str, str]) -> Provider:
    folder = Path(env.get("CLOUDSDK_CONFIG") or home_of(env) / ".config/gcloud")
    file = env.get("GOOGLE_APPLICATION_CREDENTIALS") or folder / "application_default_credentials.json"
    login, names = read_text(Path(file)), ("CLOUD_ML_REGION", "VERTEX_REGION_", "GOOGLE_CLOUD_LOCATION")
    regions = {"us-east5", *(value for name, value in env.items() if name.startswith(names))}
    services = (
        "aiplatform",
        "oauth2",
        "sts",
        "iamcredentials",
        *(f"aiplatform.{one}.rep" if one in ("us", "eu") else f"{one}-aiplatform" for one in regions),
        *(["claude"] if is_on(env, "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD") else []),
    )
    return Provider(
        hosts=built_in(*(f"{service}.googleapis.com" for service in services)),
        pass_env=_GOOGLE_VARIABLES,
        files={"GOOGLE_APPLICATION_CREDENTIALS": login} if login else {},
    )


def _ini(path: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, default_section="")
    with suppress(configparser.Error):
        parser.read_string(read_text(path))
    return parser


def _only(file: configparser.RawConfigParser, profiles: list[str]) -> str:
    for title in file.sections():
        if title.removeprefix("profile ") not in profiles:
            file.remove_section(title)
    file.write(text := io.StringIO())
    return text.getvalue()
