"""Makes a Python that a command starts import the checkout's code, and not the workspace's.

An editable install names the workspace, in a path file or in a finder of its own. This runs in the
user's Python, which may be old, so it uses nothing new and imports almost nothing.
"""

import os
import sys

root, checkout, record = os.environ.get("WINDAG_CHECKOUT", "\n\n").split("\n")


def moved(path):
    """The checkout's counterpart of a path in the workspace. Installed packages stay."""
    real = os.path.realpath(path) + os.sep
    is_installed = "-packages" + os.sep in real or real.startswith(prefix)
    if real.startswith(root + os.sep) and not is_installed and not real.startswith(checkout):
        return checkout + real[len(root) : -1]
    return path


class Finder:
    """Asks the finders that installers have added, and moves what they find."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        for finder in sys.meta_path:
            if "editable" in str(getattr(finder, "__module__", "")):
                spec = finder.find_spec(name, path, target)
                if spec and spec.origin and moved(spec.origin) != spec.origin:
                    from importlib.util import spec_from_file_location

                    return spec_from_file_location(name, moved(spec.origin))
        return None


def run_the_usual_one():
    """This module hides any other of its name."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own


if root:
    prefix = os.path.realpath(sys.prefix) + os.sep
    sys.path[:] = [path and moved(path) for path in sys.path]
    sys.meta_path.insert(0, Finder)
    if os.access(record, os.W_OK):
        with open(record, "ab") as file:
            file.write(b"\n" + os.fsencode(prefix))
run_the_usual_one()
