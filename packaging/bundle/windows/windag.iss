; The Windows installer, for Inno Setup 6.3 or later. build.py gives Version and Bundle.

[Setup]
AppId=WinDAG
AppName=WinDAG
AppVersion={#Version}
DefaultDirName={autopf}\WinDAG
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
UninstallDisplayIcon={app}\windagw.exe
WizardStyle=modern

[InstallDelete]
; An earlier version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Bundle}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\WinDAG"; Filename: "{app}\windagw.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.windag"; ValueType: string; ValueData: "WinDAG.Plan"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\WinDAG.Plan"; ValueType: string; ValueData: "WinDAG plan"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\WinDAG.Plan\DefaultIcon"; ValueType: string; ValueData: "{app}\windagw.exe,0"
Root: HKA; Subkey: "Software\Classes\WinDAG.Plan\shell\open\command"; ValueType: string; ValueData: """{app}\windagw.exe"" ""%1"""

[Run]
Filename: "{app}\windagw.exe"; Description: "Open WinDAG"; Flags: nowait postinstall skipifsilent
