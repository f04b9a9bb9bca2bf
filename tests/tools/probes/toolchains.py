"""Building and running a small program in each language, in debug and in release."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.programs import need

# Too big for CI. scripts/check-shims installs them and sets this variable.
HEAVY = {"csharp": "dotnet", "dart": "dart", "kotlin": "kotlinc", "swift": "swiftc"}
CSPROJ = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
<TargetFramework>net$(NETCoreAppMaximumVersion)</TargetFramework><UseAppHost>false</UseAppHost>
<Nullable>enable</Nullable><TreatWarningsAsErrors>true</TreatWarningsAsErrors><NuGetAudit>false</NuGetAudit>
</PropertyGroup></Project>"""
GO_CACHE = os.path.expanduser("~/.cache/go-build")


def call(folder, *argv, **env):
    env = os.environ | {"GOCACHE": GO_CACHE, "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1"} | env
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def to_build(languages):
    """Those with heavy toolchains are left to scripts/check-shims."""
    return [lang for lang in languages if lang not in HEAVY or os.environ.get("CHECK_ALL_SHIMS")]


def build(lang, folder, release=False):
    """Returns a function that runs the program with extra variables."""
    if lang in HEAVY and not shutil.which(HEAVY[lang]):
        pytest.skip(f"{HEAVY[lang]} is not installed")
    argv, env = _build(lang, folder, release)
    return lambda **extra: call(folder, *argv, **env, **extra)


def _build(lang, folder, release):
    def sources(pattern):
        return sorted(path.name for path in folder.glob(pattern))

    node_env = {"NODE_ENV": "production" if release else "development"}
    if lang == "python":
        return [sys.executable, "-B", *["-O"] * release, "main.py"], {}
    if lang == "js":
        return [need("node"), *sources("main.*js")], node_env
    if lang == "ts":
        call(folder, need("tsc7"), "--strict", "--target", "es2022", "--module", "nodenext", *sources("*.ts"))
        return [need("node"), "main.js"], node_env
    if lang == "bash":
        return ["bash", "main.sh"], {"BLYCK_RELEASE": str(int(release))}
    if lang == "java":
        call(folder, need("javac"), "-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", *sources("*.java"))
        return [
            need("java"),
            "-XX:TieredStopAtLevel=1",
            f"-Dblyck.release={str(release).lower()}",
            "Main",
        ], {}
    if lang == "kotlin":
        if not (folder / "main.jar").exists():
            call(folder, "kotlinc", *sources("*.kt"), "-include-runtime", "-d", "main.jar")
        return [need("java"), f"-Dblyck.release={str(release).lower()}", "-jar", "main.jar"], {}
    if lang == "csharp":
        (folder / "main.csproj").write_text(CSPROJ)
        mode = "Release" if release else "Debug"
        call(folder, "dotnet", "build", "--disable-build-servers", "--source", ".", "-c", mode, "-o", mode)
        return ["dotnet", f"{mode}/main.dll"], {}
    if lang == "dart" and not release:
        return ["dart", "main.dart"], {}
    if lang == "dart":
        call(folder, "dart", "compile", "exe", "main.dart", "-o", "program")
    elif lang == "go":
        call(folder, need("go"), "build", *["-tags=release"] * release, "-o", "program", *sources("*.go"))
    elif lang == "rust":
        assertions = f"-Cdebug-assertions={'off' if release else 'on'}"
        call(folder, need("rustc"), "--edition=2021", "-Dwarnings", assertions, "-o", "program", "main.rs")
    elif lang == "swift":
        call(folder, "swiftc", "-O" if release else "-DDEBUG", "-o", "program", *sources("*.swift"))
        return [*os.environ.get("SWIFT_RUNNER", "").split(), str(folder / "program")], {}
    else:
        strict = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
        call(folder, need("gcc"), *strict, *["-DNDEBUG"] * release, "-o", "program", "main.c")
    return [str(folder / "program")], {}


def _refuse(word):
    raise AssertionError(f"{word} is not JSON")


def printed(text):
    """The probes in some output, held to strict JSON."""
    lines = (line.partition("@BLYCK@ ")[2] for line in text.split("\n") if "@BLYCK@ " in line)
    return [json.loads(line, parse_constant=_refuse) for line in lines]
