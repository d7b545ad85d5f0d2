"""Fetches pinned programs into the user's cache folder, without root. Several processes may ask at once."""

import asyncio
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import filelock
import platformdirs
import uv

from stack.errors import StackError

_JDK = "openjdk=21"
_MAVEN = "maven=3.9.16"
_OLDEST_JAVA = 17  # Kafka 4 needs it


def cached(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this recipe. Programs embed their own path, so it is built in place."""
    root = platformdirs.user_cache_path("opinionstream") / "stack"
    folder = root / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    complete = folder / ".complete"
    root.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if not complete.exists():
            print(f"Fetching {name} into {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            complete.touch()
    return folder


def call(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Run a set-up step and return what it printed."""
    step = subprocess.run(
        command, env={**os.environ, **(env or {})}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if step.returncode:
        raise StackError(f"{Path(command[0]).name} failed with status {step.returncode}:\n{step.stdout[-3000:]}")
    return step.stdout


def call_uv(*arguments: str | Path) -> str:
    return call(uv.find_uv_bin(), *arguments)


def conda(*specs: str) -> Path:
    """The `bin` folder of an environment that holds these conda-forge packages."""

    def build(folder: Path) -> None:
        import rattler

        async def install() -> None:
            records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
            await rattler.install(records, folder, show_progress=False)

        try:
            asyncio.run(install())
        except Exception as error:  # rattler's exceptions have no common base
            raise StackError(
                f"conda-forge gave no {' '.join(specs)} for {rattler.Subdir.current()}: {error}"
            ) from error

    return cached(specs[0].split("=")[0], specs, build) / "bin"


def java() -> Path:
    """The machine's Java if it is new enough, or else conda-forge's."""
    if found := shutil.which("java"):
        # macOS has a `java` that only says that there is none.
        version = re.search(
            r'version "(\d+)', subprocess.run([found, "-version"], capture_output=True, text=True).stderr
        )
        if version and int(version[1]) >= _OLDEST_JAVA:
            return Path(found)
    return conda(_JDK) / "java"


def jars(*artifacts: str) -> Path:
    """A folder with these Maven artifacts (`group:name:version`) and all that they need at run time."""

    def build(folder: Path) -> None:
        dependencies = "".join(
            "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>".format(
                *artifact.split(":")
            )
            for artifact in artifacts
        )
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>stack</artifactId>"
            f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
        )
        maven, env = shutil.which("mvn"), {}
        if maven is None:
            tools = conda(_MAVEN, _JDK)
            maven, env = str(tools / "mvn"), {"JAVA_HOME": str(tools.parent / "lib" / "jvm")}
        call(
            *(maven, "--batch-mode", "--quiet", "--strict-checksums", "--file", folder / "pom.xml"),
            "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
            *("-DincludeScope=runtime", f"-DoutputDirectory={folder}"),
            env=env,
        )

    return cached(artifacts[0].split(":")[1], artifacts, build)


def promtool() -> Path:
    """The machine's, or else unpacked from its apt package: conda-forge's Prometheus lacks it."""
    if found := shutil.which("promtool"):
        return Path(found)
    if not shutil.which("apt-get"):
        raise StackError("promtool is missing. It comes with Prometheus: install that, and put it on PATH.")

    def build(folder: Path) -> None:
        has_own_package = call("apt-cache", "search", "--names-only", "^promtool$")
        call("env", "-C", folder, "apt-get", "download", "promtool" if has_own_package else "prometheus")
        call("dpkg-deb", "--extract", *folder.glob("*.deb"), folder)

    return cached("promtool", "apt", build) / "usr" / "bin" / "promtool"
