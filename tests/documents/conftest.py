from tests.workspace.folders import root, way, workspace

__all__ = ["root", "way", "workspace"]
