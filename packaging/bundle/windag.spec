# What goes into the bundle. `build.py` has PyInstaller run this, with the icons made already.

import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    copy_metadata,
    get_package_paths,
)

sys.path.insert(0, SPECPATH)
import notices

MADE = Path(workpath).parent
ICON = {"win32": str(MADE / "windag.ico"), "darwin": str(MADE / "windag.icns")}.get(sys.platform)
# Plug-ins that WinDAG has no use for. GTK's would bring the whole of GTK along.
UNUSED_PLUGINS = ("qgtk3", "qpdf", "qeglfs", "qlinuxfb", "qvnc", "qvkkhr", "qminimalegl")
# Linux's own graphics drivers and font settings need versions of these as new as they are.
LEFT_TO_THE_SYSTEM = ("libstdc++.", "libgcc_s.", "libfontconfig.", "libfreetype.")


def modules(package, without=()):
    """Every module of a package that imports by name. PyInstaller's own list would import each."""
    base, folder = map(Path, get_package_paths(package))
    paths = (file.relative_to(base).with_suffix("") for file in folder.rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in paths)
    return [name for name in names if not name.startswith(without)]


def is_used(name):
    path = Path(name)
    if path.parts[0] == "qtawesome":
        return path.name.startswith("phosphor")
    if "Qt6EglF" in name or name.startswith(LEFT_TO_THE_SYSTEM):
        return False
    is_plugin = path.parts[0] == "PySide6" and "plugins" in path.parts
    return not (is_plugin and path.name.removeprefix("lib").startswith(UNUSED_PLUGINS))


def without_orphans(binaries):
    """Leaves out the system's libraries that only an unused plug-in needed."""
    loose = {name for name, _, _ in binaries if "/" not in name and "python" not in name}
    users = (file for name, file, _ in binaries if name not in loose)
    needed = {name for file in users for name, _ in get_imports(file)}
    return [entry for entry in binaries if entry[0] not in loose - needed]


found = Analysis(
    ["entry.py"],
    binaries=collect_dynamic_libs("liteparse"),
    hiddenimports=[
        *modules("windag_desktop"),
        *modules("litellm", without=("litellm.proxy.",)),
        *modules("tiktoken_ext"),
        *(f"docling.backend.{name}_backend" for name in ("msword", "mspowerpoint", "html", "email")),
        "qtawesome",  # Looked up for its fonts, and never imported.
    ],
    datas=[
        *collect_data_files("windag_desktop"),
        *collect_data_files("windag_desktop", True, includes=["resources/python/*.py"]),
        *collect_data_files("litellm", excludes=["proxy", "**/*.md"]),
        *collect_data_files("trafilatura"),
        *collect_data_files("docx", include_py_files=True),  # It finds its templates by "parts/..".
        *collect_data_files("pptx"),
        *collect_data_files("docling_core"),
        *collect_data_files("latex2mathml"),
        *copy_metadata("windag-desktop", recursive=True),
    ],
    # readline is under the GPL, and only Python's own prompt uses it.
    excludes=["readline", "tkinter", "qtpy", "setuptools", "pytest", "mypy"],
)
found.datas = [entry for entry in found.datas if is_used(entry[0])]
found.binaries = [entry for entry in found.binaries if is_used(entry[0])]
if sys.platform == "linux":
    found.binaries = without_orphans(found.binaries)

libraries = [Path(source) for _, source, kind in found.binaries if kind == "BINARY"]
(MADE / notices.FILE).write_text(notices.text(libraries), encoding="utf-8")
found.datas.append((notices.FILE, str(MADE / notices.FILE), "DATA"))

code = PYZ(found.pure)


def program(name, **options):
    return EXE(code, found.scripts, exclude_binaries=True, name=name, icon=ICON, **options)


programs = [program("windag")]
if sys.platform != "linux":
    programs.append(program("windagw", console=False))
folder = COLLECT(*reversed(programs), found.binaries, found.datas, name="windag")

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="WinDAG.app",
        icon=ICON,
        bundle_identifier="app.windag.desktop",
        version=version("windag-desktop"),
        info_plist={
            "CFBundleExecutable": "windagw",
            "LSBackgroundOnly": False,
            "NSPrincipalClass": "NSApplication",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "WinDAG plan",
                    "CFBundleTypeExtensions": ["windag"],
                    "CFBundleTypeIconFile": "windag.icns",
                    "CFBundleTypeRole": "Editor",
                    "LSHandlerRank": "Owner",
                }
            ],
        },
    )
