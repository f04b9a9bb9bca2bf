"""Installs the top-level folders as subpackages of `workbench`, which pyproject.toml cannot express."""

from setuptools import find_packages, setup

CODE = ("app", "core", "tools", "widgets")
FOLDERS = (*CODE, "examples", "themes")

packages = [f"workbench.{name}" for name in FOLDERS]
packages += [f"workbench.{name}.{sub}" for name in CODE for sub in find_packages(name)]

setup(
    packages=packages,
    package_dir={f"workbench.{name}": name for name in FOLDERS},
    package_data={"": ["**/*", "**/.*"]},
    exclude_package_data={"": ["*.pyc", "*/__pycache__/*"]},
)
