import sys

import pytest

from stack import programs
from tests.deployment.manifests import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    programs.call_uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs a requirement at the pinned versions, outside the checkout. Gives the environment's `bin` folder."""

    def install(requirement, programs_folder=None):
        if programs_folder is None:
            programs_folder = tmp_path_factory.mktemp("venv") / "bin"
            programs.call_uv("venv", "--python", sys.executable, programs_folder.parent)
        programs.call_uv(
            *("pip", "install", "--python", programs_folder / "python", "--reinstall-package=opinionstream"),
            *("--constraints", ROOT / "requirements.txt", requirement),
        )
        return programs_folder

    return install


@pytest.fixture(scope="session")
def worker_image(wheel, install):
    """What the Dockerfile's `worker` target installs."""
    return install(f"{wheel}[dashboard]")
