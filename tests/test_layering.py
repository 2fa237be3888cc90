import subprocess
import sys

import pytest

SCRIPT = """
import importlib, pkgutil, sys
package = importlib.import_module({package!r})
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print(sorted({{"bokeh", "holoviews", "panel"}} & set(sys.modules)))
"""


@pytest.mark.parametrize("package", ["voxsift", "voxsift_dashboard.state"])
def test_imports_no_gui_library(package):
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT.format(package=package)], text=True)
    assert loaded.strip() == "[]"
