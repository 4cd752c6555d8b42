"""Lists the commands that change the machine itself, or end work that is not this project's."""

from collections.abc import Iterator

from stilltrue.gate.catalog.patterns import ANY, ends_many
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.shell import Run

_DISKS = ("erases or repartitions a disk", "work on an image file, or let a person do this")
_STOPS = ("stops or restarts the machine or the session", "let a person do it when their work is saved")
_SERVICES = ("stops or changes a system service", "run your own copy on another port")
_SCHEDULE = ("replaces or deletes all of the user's scheduled jobs", "print the line for a person to add")
_PACKAGES = ("removes software from the whole machine", "install the version that you need in the project")
_SETTINGS = ("changes a machine's accounts, firewall or settings", "let a person make the change")
_OPENS = ("lets every user change these files", "give only the permission that is missing, as in `chmod u+x`")
_OWNERS = ("changes the owner or the permissions of a whole tree", "name the files that need it")
_KEYS = ("removes the user's keys", "use a key of your own in a temporary folder")
_DEVICES = ("erases data on a device or a simulator", "use a new simulator")
_KILLS = ("ends processes that may not be this project's", "find the process's id, and run `kill` on that")

_STOPPING = "stop|restart|try-restart|kill|disable|mask|isolate|unload|bootout|remove"
RULES: Table = {
    "mkfs mkfs.ext4 mkfs.xfs mkfs.btrfs mkfs.vfat mkfs.fat mke2fs mkswap wipefs blkdiscard": {ANY: _DISKS},
    "newfs_apfs newfs_hfs lvremove vgremove pvremove": {ANY: _DISKS},
    "fdisk sfdisk gdisk sgdisk parted": {"* !-l|--list !print": _DISKS},
    "dd": {"... of=/dev/* !of=/dev/null|of=/dev/std*": _DISKS},
    "diskutil": {"erase*|zero*|random*|secureErase|partitionDisk|reformat, apfs delete*|erase*": _DISKS},
    "zfs zpool btrfs cryptsetup tmutil": {"destroy|rollback|luksFormat|erase|delete*, * delete": _DISKS},
    "shutdown reboot halt poweroff": {ANY: _STOPS},
    "systemctl launchctl loginctl": {
        "reboot|poweroff|halt|suspend|hibernate|terminate-*|kill-*": _STOPS,
        _STOPPING: _SERVICES,
    },
    "service rc-service": {f"* {_STOPPING}": _SERVICES},
    "brew": {
        "uninstall|remove|rm|autoremove, bundle cleanup|--cleanup -f|--force": _PACKAGES,
        "services stop|kill|restart": _SERVICES,
    },
    "apt apt-get aptitude dnf yum zypper apk snap flatpak port": {
        "remove|purge|autoremove|autopurge|erase|del|rm|uninstall !--simulate": _PACKAGES
    },
    "dpkg": {"-r|-P|--remove|--purge": _PACKAGES},
    "rpm": {"-e|--erase": _PACKAGES},
    "pacman yay paru": {"-R|--remove": _PACKAGES},
    "crontab": {"!-l|-V": _SCHEDULE},
    "userdel deluser groupdel usermod passwd chsh visudo": {ANY: _SETTINGS},
    "iptables ip6tables": {"-F|-X|-P|-A|-I|-D|--flush": _SETTINGS},
    "ufw nft csrutil": {"disable|reset|flush|delete|allow": _SETTINGS},
    "defaults security": {"delete|delete-*": _SETTINGS},
    "chmod": {"777|0777|666|0666|a+rwx|a+w|o+w|ugo+rwx -R": _OPENS, "000|0000|a-rwx -R": _OWNERS},
    "chown chgrp": {"-R": _OWNERS},
    "tmux": {"kill-server !-L|-S, kill-session -a": _KILLS},
    "ssh-add": {"-D|-d": _KEYS},
    "gpg gpg2": {"--delete-secret-keys|--delete-secret-key|--delete-secret-and-public-key": _KEYS},
    "conda mamba micromamba": {"env remove, remove --all": _PACKAGES},
    "rustup": {"self uninstall": _PACKAGES},
    "xcrun": {"simctl erase|delete !unavailable": _DEVICES},
    "adb": {"uninstall, shell pm clear|uninstall": _DEVICES},
    "pm2": {"kill, delete|stop all": _KILLS},
    "killall5": {ANY: _KILLS},
}
JUDGED_IN_CODE = {"kill pkill killall": "ends every process, or those with a broad name such as `node`"}
_BROAD_NAMES = """node nodejs npm npx yarn pnpm bun deno python ruby java php perl dotnet go cargo bash zsh sh
    fish ssh sshd tmux screen docker dockerd postgres mysql mysqld mongod redis redis-server nginx chrome
    chromium firefox safari electron code cursor terminal iterm finder dock claude codex copilot gemini
    server""".split()


def harms(run: Run, line: Line) -> Iterator[Harm]:
    if run.program == "kill":
        finders = [each for each in line.effects.runs if each.program in ("pgrep", "pidof", "grep")]
        is_broad = any(map(_names_many, finders)) or (not finders and _lists_every_process(line))
        if ends_many(run) or (None in run.args and is_broad):
            yield _KILLS
    elif "-0" not in run.args and "-l" not in run.args:
        names_nothing = run.args[-2:-1] in (("-u",), ("-U",), ("--user",))
        if _names_many(run) or names_nothing or run.args[-1:] in ((".",), (".*",), ("",)):
            yield _KILLS


def _lists_every_process(line: Line) -> bool:
    """Return whether the line lists all processes or all ports, and has nothing that picks some."""
    runs = line.effects.runs
    if any(
        each.program in ("rg", "egrep", "sed", "head") or set(each.text) & set("/~=")
        for each in runs
        if each.program != "kill"
    ):
        return False
    everything = (("aux",), ("ax",), ("-e",), ("-ef",), ("-A",), ("-t",), ("-ti",), ("-t", "-i"))
    return any(each.program in ("ps", "lsof") and each.args in everything for each in runs)


def _names_many(run: Run) -> bool:
    names = (word.lower().removeprefix("google ").strip("^$*.0123456789") for word in run.args if word)
    return any(name in _BROAD_NAMES for name in names)
