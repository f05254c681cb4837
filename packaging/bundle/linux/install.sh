#!/bin/sh
# Gives this user the `windag` command, a menu entry, and plans that open with a double click.
# They are links to this folder, so put it where it is to stay. `--remove` takes them away again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}

link() { mkdir -p "$(dirname "$2")" && ln -sf "$here/$1" "$2"; }
remove() { rm -f "$2"; }

case ${1:-} in
  "") act='link' outcome="WinDAG is in your menu, and ~/.local/bin/windag starts it." ;;
  --remove) act='remove' outcome="WinDAG is removed. You can now delete $here." ;;
  *) echo "Usage: $0 [--remove]" >&2 && exit 2 ;;
esac

$act windag "$HOME/.local/bin/windag"
$act desktop/windag.desktop "$data/applications/windag.desktop"
$act desktop/windag.svg "$data/icons/hicolor/scalable/apps/windag.svg"
$act desktop/windag.xml "$data/mime/packages/windag.xml"

if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "$outcome"
