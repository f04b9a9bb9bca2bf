"""Which files must never reach the model."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

NAMES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", "*.env.local", ".envrc", ".dev.vars", ".flaskenv"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.gpg", "*.asc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".my.cnf"),
    *("credentials", "kubeconfig", "*.tfvars", "*.tfstate", "*.secret", "*.secrets"),
    *(
        f"*{stem}.{kind}"
        for stem in ("credentials", "secret", "secrets")
        for kind in ("json", "yaml", "yml", "toml", "ini", "txt")
    ),
)
FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".secrets"})

_PRIVATE_KEY = re.compile(r"(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY-1")


def is_secret_name(path: PurePath) -> bool:
    name = path.name.lower().removesuffix("~").removesuffix(".bak")
    return not FOLDERS.isdisjoint(path.parts) or any(fnmatchcase(name, pattern) for pattern in NAMES)


def holds_private_key(text: str) -> bool:
    return ("KEY" in text or "PuTTY" in text) and bool(_PRIVATE_KEY.search(text))
