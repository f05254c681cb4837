<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-windag-plan">
    <comment>WinDAG plan</comment>
    <sub-class-of type="text/plain"/>
    <icon name="windag"/>
    <glob pattern="*.windag"/>
    <glob pattern="*.windag.json"/>
    <glob pattern="*.windag.yaml"/>
  </mime-type>
</mime-info>
