"""Installs outside the checkout."""

import json
import subprocess
import tomllib
import zipfile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deployment.manifests import ROOT

REVIEW = '{"id": "r1", "text": "The screen is beautiful, but the keyboard is terrible."}\n'


def opinionstream(programs, *arguments):
    command = [programs / "opinionstream", *arguments]
    return subprocess.run(command, cwd=programs.parent, input=REVIEW, capture_output=True, text=True)


def aspects(programs):
    done = opinionstream(programs, "analyze", "--threads=1", "-")
    assert (done.returncode, done.stderr) == (0, "")
    return {aspect["term"]: aspect["sentiment"] for aspect in json.loads(done.stdout.splitlines()[0])["aspects"]}


def git_url(folder):
    """A new repository that holds the working tree, so that uncommitted changes are tested too."""
    git = ["git", f"--git-dir={folder}", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    for step in (["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=All"]):
        subprocess.run([*git, f"--work-tree={ROOT}", *step], cwd=ROOT, check=True)
    return f"git+{folder.as_uri()}"


def test_a_git_url_and_the_wheel_each_analyse_with_the_shipped_weights(wheel, install, tmp_path):
    expected = {"screen": "positive", "keyboard": "negative"}
    programs = install(f"opinionstream[embedded] @ {git_url(tmp_path)}")
    assert aspects(programs) == expected
    assert aspects(install(f"{wheel}[embedded]", programs)) == expected

    dashboard = opinionstream(programs, "dashboard", "-")
    assert dashboard.returncode == 1
    assert len(dashboard.stderr.splitlines()) == 1
    assert "opinionstream[dashboard]" in dashboard.stderr


def test_the_worker_image_has_no_torch_and_names_the_extra_that_has(worker_image):
    assert not list(worker_image.parent.glob("lib/*/site-packages/torch*"))
    done = opinionstream(worker_image, "analyze", "-")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "opinionstream[embedded]" in done.stderr


def test_training_without_its_extra_names_it(worker_image):
    command = [worker_image / "opinionstream-train", "evaluate"]
    done = subprocess.run(command, cwd=worker_image.parent, capture_output=True, text=True)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "opinionstream[train]" in done.stderr


def test_the_wheel_holds_the_models_and_no_development_code(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    models = {f"opinionstream/{file.relative_to(ROOT)}" for file in (ROOT / "model_repo").rglob("*") if file.is_file()}
    assert models <= set(names)
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
        "opinionstream",
        "opinionstream_train",
    }


def test_every_dependency_is_pinned_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        Requirement(line)
        for lines in (project["dependencies"], *project["optional-dependencies"].values())
        for line in lines
    ]
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines)}
    for each in wanted:
        if (name := canonicalize_name(each.name)) != "opinionstream":
            assert name in pins, "Run `make lock`."
            assert pins[name] in each.specifier, "Run `make lock`."
