"""Which files must never reach the model."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

from workbench.core.secrets.finding import SECRET_FILES

# Those whose values are masked, and those that are secret as a whole.
NAMES = (
    *SECRET_FILES,
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.gpg", "*.asc"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *(".netrc", "_netrc", ".pgpass", ".htpasswd", ".git-credentials", "kubeconfig", "*.tfstate"),
    *("*credentials.txt", "*secret.txt", "*secrets.txt"),
)
FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".secrets"})

_PRIVATE_KEY = re.compile(r"(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File|AGE-SECRET-KEY-1")


def is_secret_name(path: PurePath) -> bool:
    name = path.name.lower().removesuffix("~").removesuffix(".bak")
    return not FOLDERS.isdisjoint(path.parts) or any(fnmatchcase(name, pattern) for pattern in NAMES)


def holds_private_key(text: str) -> bool:
    return ("KEY" in text or "PuTTY" in text) and bool(_PRIVATE_KEY.search(text))
