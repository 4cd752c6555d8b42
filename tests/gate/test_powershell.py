"""A PowerShell command is judged as the bash that does the same."""

import pytest

from stilltrue.gate.decide import Decider
from stilltrue.gate.model import POWERSHELL, Call, Caller
from stilltrue.git import Checkout

EVERYDAY = r"""
git status; git log --format=%h -3 HEAD^ # a comment
git commit -m "Say `"no`" to rm -rf (again)"; git commit -m 'It''s $5'
gh pr view --json title,url | ConvertFrom-Json
Get-ChildItem -Recurse -Filter *.py src | Select-Object -First 5 FullName, Length
Get-ChildItem -Force | Where-Object { $_.Length -gt 100 } | ForEach-Object { $_.Name.ToUpper() }
Get-ChildItem src -Recurse -File | Select-String -Pattern 'def ' | Format-Table
Get-Content src\pay.py -TotalCount 20 | Out-String
(Get-Content -Raw -LiteralPath 'src\pay.py').Length
$lines = Get-Content src/pay.py; $lines[0..5]
Select-String -Path src\*.py -Pattern "charge\(" -Context 2,2
Set-Location src; dir; cd ..
Push-Location src; pytest -q 2>&1 | Select-Object -Last 20; Pop-Location
$env:CI = "1"; $ErrorActionPreference = 'Stop'; npm.cmd test 2>$null
.\.venv\Scripts\Activate.ps1; pip install -e .
& .\.venv\Scripts\python.exe -m pytest *> out.log
.\build.ps1 -Configuration Release
New-Item -ItemType Directory -Force -Path build\out | Out-Null
Set-Content -Path notes.txt -Value "hi" -Encoding utf8; "more" | Add-Content notes.txt
'text' | Out-File -FilePath docs\new.md
Copy-Item src\pay.py src\copy.py; Rename-Item src\pay.py paid.py
if (Test-Path build) { Remove-Item -Recurse -Force build -ErrorAction SilentlyContinue } else { "none" }
if ($LASTEXITCODE -ne 0) { exit 1 }
foreach ($n in 1..3) { Write-Host "try $n" }
try { npm run build } catch { Write-Error $_ }
$file = 'src\pay.py'; Get-Content $file
Invoke-RestMethod -Uri http://localhost:3000/health
rm -rf build; ls -la; where.exe git
powershell.exe -NoProfile -Command "git status"
"""
DENIED = r"""
git push --force
& 'C:\Program Files\Git\cmd\git.exe' push -f
git push `--force
git push –-force
if ($true) { git push --force }
$out = git push --force
Write-Host "done: $(git push --force)"
1..2 | % { git push --force }
$how = '--force'; git push $how
$t = @{ a = git push --force }
Invoke-Expression 'git push --force'
Start-Process git -ArgumentList 'push', '--force'
cmd /c "echo a & git push --force"
pwsh -enc ZwBpAHQAIABwAHUAcwBoACAALQBmAA==
<# it's #> git push --force
echo a<#b ; git push --force #>
echo "a\"; git push --force
Get-Content .env
type .\.ENV
Get-Content (Join-Path $PWD .env)
git "push"--force
gc -Pa:.env
Get-Content README.md, .env
Get-Content '~\.ssh\id_rsa'
Get-Content $HOME\.ssh\config
$f = '.env'; cat $F
Select-String -Path .env -Pattern .
Get-ChildItem -Recurse -Force | Select-String KEY
(Get-Content .env).Trim()
Set-Content .stilltrue\contract.yaml x
'x' > .stilltrue\contract.yaml
'x' | Out-File -Append .claude\settings.json
cd .stilltrue; del contract.yaml
Remove-Item -r -fo .git
Copy-Item a -Destination .git\hooks\pre-commit
Rename-Item .stilltrue\other.yaml contract.yaml
New-Item -Path .stilltrue -Name config.yaml -Force
cmd /c del /q .stilltrue\contract.yaml
stilltrue.exe gate accept
"""
ASKED = r"""
Remove-Item draft.txt
Get-ChildItem *.txt | Remove-Item
Get-ChildItem | ForEach-Object { Remove-Item $_.FullName }
Get-ChildItem | ForEach-Object Delete
(Get-Item draft.txt).Delete()
[IO.File]::ReadAllText('.env')
[IO.File]::WriteAllText("a", "b")
Get-ChildItem env:
Write-Output $env:GITHUB_TOKEN
$env:GITHUB_TOKEN
$env:PATH = "..\x;$env:PATH"; git status
Invoke-WebRequest https://example.com
Get-Content $unknown
$names = 'a', '.env'; Get-Content $names
$glob = '*.txt'; Remove-Item $glob
Remove-Item @('a', 'draft.txt')
'a', '.env' | Get-Content
$files = Get-ChildItem -Force; $files | Select-String KEY
'draft.txt'.Normalize()
Get-Content -Stream x a
Remove-Item HKCU:\Software\x
(cd src); Remove-Item draft.txt
function git { 1 }; git status
Set-Alias ls Remove-Item
Stop-Computer
& $program
git log --% x
echo 'open
echo (1
${function:ls} = 'x'
"""


@pytest.fixture
def judge(repo):
    """Returns a function that gives the verdict on a command of PowerShell."""
    decider = Decider(Checkout.find(str(repo.path)), lambda: None)

    def verdict(command):
        call = Call("shell", {"command": command}, str(repo.path), detail=POWERSHELL)
        return decider.decide(call, Caller()).verdict

    yield verdict
    decider.close()


@pytest.mark.parametrize(
    ("commands", "expected"),
    [(EVERYDAY, "allow"), (DENIED, "deny"), (ASKED, "ask")],
    ids=lambda each: each[:5].strip(),
)
def test_the_starter_judges_powershell(repo, starter, judge, commands, expected):
    repo.write("src/pay.py", "def charge():\n    return 1\n")
    repo.write(".gitignore", ".env\n")
    repo.commit()
    repo.write(".env", "KEY=value\n")
    repo.write("draft.txt", "unsaved")
    found = {command: judge(command) for command in commands.strip().split("\n")}
    wrong = [
        (text, *each[:3]) for text, each in found.items() if each.decision != expected or each.rule == "error"
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_a_text_of_several_lines_is_data_unless_it_expands(starter, judge):
    assert judge("@'\r\ngit push --force $(sudo x)\r\n'@ | Set-Content a.txt").decision == "allow"
    assert judge('@"\n$(git push --force)\n"@ | Set-Content a.txt').decision == "deny"
    assert judge("git push `\r\n  --force").decision == "deny"


def test_a_rule_may_name_a_cmdlet_or_its_twin(under, judge):
    under("default: allow\npolicy:\n  shell:\n    deny: [Copy-Item, rm -rf, Get-Content -Wait]\n")
    commands = ("copy a b", "Remove-Item -Recurse -Force a", "gc a -wait", "gc a", "Remove-Item a")
    assert [judge(each).decision for each in commands] == ["deny", "deny", "deny", "allow", "allow"]


def test_what_is_too_deep_or_too_long_is_not_allowed(starter, judge):
    assert {judge(each).decision for each in ("(" * 5000, "$a = " * 5000, "a" * 250_000)} <= {"ask", "deny"}
