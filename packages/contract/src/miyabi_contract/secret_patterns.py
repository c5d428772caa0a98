"""What credentials look like. `secrets` reads text with these."""

# Sure enough to block a change.
FORMATS = {
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "a GitLab token": r"glpat-[\w-]{20,}",
    "an AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "an Anthropic key": r"sk-ant-[\w-]{24,}",
    "an OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{40,}",
    "a Google key": r"AIza[\w-]{35}",
    "a Slack token": r"xox[abeprs]-\d[\w-]{18,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"[sr]k_live_[A-Za-z0-9]{20,}",
    "an npm token": r"npm_[A-Za-z0-9]{36}",
    "a PyPI token": r"pypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"hf_[A-Za-z]{34}\b",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    # The header alone is what a parser of keys would hold.
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.{0,120}?)[A-Za-z0-9+/]{20}[\w+/=\s\\]*",
}
# As sure, where the value looks random.
ASSIGNED = (
    r"""(?m)(?i:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|secret[_-]?key)["']?\s{0,3}[:=]\s{0,3}"""
    r"""(?:["']([\w+/=!@#%^&*-]{20,200})["']|(?<==)([A-Za-z0-9+/_-]{20,200})$)"""
    r"|://[\w.-]{1,64}:([\w%+=-]{12,200})@"
)

NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd)|secret|token|authorization"
    r"|(?:api|access|private|secret|app|auth)[_ -]?key)"
)
_PREFIXES = (
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "sk-",
    "sk_live_",
    "npm_",
)
# Not the code between two strings, as in `"token=" + token + "&"`.
_QUOTED = r"[\"'`](?!\s|\+[\w.]+\+[\"'`])([^\"'`\n]+)[\"'`]"
# Worth hiding, and too often innocent to block anything. The first group is the value.
SUSPECTS = (
    r"://[^\s:/@\"']{0,200}:([^\s/\"']{1,200})@",
    r"(?i)[?&](?:[\w-]{0,30}" + NAME + r"|key|sid|sig|auth|appid)=([^\s&#\"'`]+)",
    r"(?i)" + NAME + r"\d?[\"']?\]?(?:: ?\w+)?\s{0,9}(?::=|=>|[:=])\s{0,9}" + _QUOTED,
    # Unquoted, as in YAML or a shell: a digit tells a value from the name of a variable.
    r"(?im)" + NAME + r"(?: ?[:=] ?| is )(?=[^\s\d]{0,99}\d)([^\s\"'`(\[;,&]{6,200})(?=[\s;,&\"']|$)",
    r"\b(?:Bearer|Basic) (?=[a-zA-Z]{0,99}[\d=])([\w.~+/=-]{8,})",
    r"\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])[\"']?[^\s:]{1,99}:([^\s\"']+)",
    r"(?:\bmosquitto_\w+[^\n]{0,300}? -P|\bsshpass -p|--password|--token)[ =][\"']?([^\s\"']+)",
    r"(?<![\w-])((?:"
    + "|".join(_PREFIXES)
    + r")(?=[a-z_-]{0,99}[A-Z\d])[\w-]{20,}|AKIA[A-Z\d]{16}|AIza[\w-]{35})",
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
    r"/bot(\d{6,}:[\w-]{30,})",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*((?:[A-Za-z\d+/=]+\s*)+)",
)
# What only stands for a secret, such as `${TOKEN}`, `{{token}}` or `<token>`.
REFERENCE = (
    r"\$\{[^{}]{1,99}\}|\$\([^()]{1,99}\)|\{\{[^{}]{1,99}\}\}"
    r"|^(?:\$[A-Z_]+|%\w+%|<[\w -]+>|\{\w*\}|Bearer|Basic|__PWRD__|)\s*$"
)
# One of these is in every text that can match; looking for them first spares most texts the patterns.
HINTS = (
    *("pass", "pwd", "secret", "token", "key", "auth", "bearer", "://", "curl", "mosquitto"),
    *("akia", "asia", "aiza", "eyj", "k_live_", "pypi-", "hf_", "sg.", "hooks.slack", *_PREFIXES),
)
