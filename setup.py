"""Copies the recipes into the wheel, so that the checkout needs only one copy. Metadata is in setup.cfg."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithRecipes(build_py):
    def run(self):
        super().run()
        if not self.editable_mode:
            self.copy_tree("configs", str(Path(self.build_lib, "mmreason", "configs")))


setup(cmdclass={"build_py": BuildWithRecipes})
