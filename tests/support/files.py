import os
import subprocess

from tests.support.programs import need


def tree(folder):
    """Everything below a folder but `.git`: a file's bytes and mode, a link's target, None for a folder."""
    found = {}
    for path in folder.rglob("*"):
        if ".git" not in (name := path.relative_to(folder)).parts:
            if path.is_symlink():
                found[str(name)] = os.readlink(path)
            else:
                found[str(name)] = None if path.is_dir() else (path.read_bytes(), path.stat().st_mode & 0o777)
    return found


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit_all(folder):
    for step in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"]):
        subprocess.run([need("git"), *step], cwd=folder, check=True, capture_output=True)
