"""What a bundle's program runs: `windag`, or one of WinDAG's own child processes."""

import ctypes
import os
import runpy
import sys
from collections.abc import MutableMapping
from pathlib import Path


def main() -> None:
    inside: str = sys._MEIPASS  # type: ignore[attr-defined]
    restore_environment(os.environ, Path(inside))
    if sys.platform == "win32":
        # Programs would inherit the folder in which the bundle's libraries are looked for.
        os.add_dll_directory(inside)
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # On Windows, a program without a console has none.
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    module, sys.argv[1:] = wanted(sys.argv[1:])
    runpy.run_module(module, run_name="__main__")


def wanted(arguments: list[str]) -> tuple[str, list[str]]:
    """The module to run, and its arguments.

    WinDAG starts its children as `sys.executable -P -m MODULE`, and here that is this program.
    """
    match arguments:
        case ["-P", "-m", module, *rest] if module.startswith("windag_desktop."):
            return module, rest
        case _:
            return "windag_desktop.__main__", arguments


def restore_environment(environment: MutableMapping[str, str], inside: Path) -> None:
    """Undo what PyInstaller has set, so that no other program loads the bundle's libraries.

    This process still finds them: the loader read its search path at the start.
    """
    if (original := environment.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
        environment["LD_LIBRARY_PATH"] = original
    for name in ("LD_LIBRARY_PATH", "PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        paths = environment.get(name, "").split(os.pathsep)
        if kept := [path for path in paths if not Path(path).is_relative_to(inside)]:
            if kept != paths:
                environment[name] = os.pathsep.join(kept)
        else:
            del environment[name]
    # With these, a child would take itself to be set up already.
    for name in [name for name in environment if name.startswith("_PYI_")]:
        del environment[name]


if __name__ == "__main__":
    main()
