"""A private ngircd on loopback, and a person on it who shares no code with the product.

ngircd is taken from `.venv-ngircd`, or else from the PATH. On Debian or Ubuntu, running this file unpacks it
there, which needs no root and starts no service.
"""

import os
import queue
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

UNPACKED = Path(__file__).resolve().parents[2] / ".venv-ngircd"
PATIENCE = 60

_CONFIGURATION = """
[Global]
Name = irc.test
Info = Tests
Listen = 127.0.0.1
Ports = {port}
MotdPhrase = Hello
Password = {password}
[Limits]
MaxNickLength = 30
MaxConnectionsIP = 0
MaxJoins = 0
MaxPenaltyTime = 0
[Options]
DNS = no
Ident = no
PAM = no
IncludeDir =
"""
_TLS = """
[SSL]
CertFile = {folder}/certificate.pem
KeyFile = {folder}/key.pem
DHFile = {folder}/dh.pem
Ports = {port}
"""


class IrcServer:
    """With `tls`, `url` is a second port, whose `certificate` is self-signed for `certified`.

    `network` is one of the end-to-end harness's, for the server and its peers to be on.
    """

    def __init__(self, *, tls=False, password="", certified="IP:127.0.0.1", network=None):
        self._inside = network.command() if network else []
        self._connect = network.connect if network else socket.create_connection
        places = os.pathsep.join([f"{UNPACKED}/usr/sbin", os.environ["PATH"], "/usr/sbin"])
        self._program = shutil.which("ngircd", path=places)
        if not self._program:
            raise RuntimeError(f"ngircd was not found; install it, or run: python {__file__}")
        self.folder = Path(tempfile.mkdtemp(prefix="ngircd"))
        self.password, self._peers = password, []
        self.port, secure = _free_ports()
        self.url = f"ircs://127.0.0.1:{secure}" if tls else f"irc://127.0.0.1:{self.port}"
        self.certificate = self.folder / "certificate.pem"
        text = _CONFIGURATION.format(port=self.port, password=password)
        if tls:
            text += _TLS.format(folder=self.folder, port=secure)
            command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=irc.test"
            command += f" -keyout key.pem -out certificate.pem -addext subjectAltName={certified}"
            # Given no parameters, the server searches for a prime at every start.
            group = "openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh.pem"
            for each in (command, group):
                subprocess.run(each.split(), cwd=self.folder, check=True, capture_output=True)
        (self.folder / "ngircd.conf").write_text(text)
        if os.geteuid() == 0:  # The server gives up root.
            for path in (self.folder, *self.folder.iterdir()):
                shutil.chown(path, "nobody")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        libraries = [UNPACKED / "usr/lib", *UNPACKED.glob("usr/lib/*-linux-*")]
        with open(self.folder / "log", "w") as log:
            self._process = subprocess.Popen(
                [*self._inside, self._program, "-n", "-f", self.folder / "ngircd.conf"],
                stdout=log,
                stderr=log,
                env={"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))},
            )
        while self._process.poll() is None:
            with suppress(ConnectionError), self._connect(("127.0.0.1", self.port)):
                return
            time.sleep(0.02)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self):
        """As in a crash, nobody is told."""
        self._process.kill()
        self._process.wait()
        while self._peers:
            self._peers.pop().close()

    def peer(self, nick, *channels, user=None):
        """Someone who has joined the channels. Their hostmask is `nick!~user@127.0.0.1`."""
        self._peers.append(peer := Peer(self._connect(("127.0.0.1", self.port))))
        if self.password:
            peer.send(f"PASS :{self.password}")
        peer.send(f"NICK {nick}", f"USER {user or nick} 0 * :A person")
        peer.expect(" 001 ")
        for channel in channels:
            peer.send(f"JOIN {channel}")
            peer.expect(" 366 ")
        return peer


class Peer:
    def __init__(self, connection):
        self._socket = connection
        self._lines = queue.Queue()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def send(self, *lines):
        self._socket.sendall("".join(f"{line}\r\n" for line in lines).encode())

    def say(self, target, *texts):
        self.send(*(f"PRIVMSG {target} :{text}" for text in texts))

    def expect(self, part):
        """The next line that holds `part`. Those before it are dropped."""
        passed = []
        with suppress(queue.Empty):
            while part not in (line := self._lines.get(timeout=PATIENCE).decode()):
                passed.append(line)
            return line
        raise AssertionError(f"{part!r} never came, only {passed}")

    def hear(self):
        """The next message, as (nick, target, text)."""
        source, _, target, text = self.expect(" PRIVMSG ").split(" ", 3)
        return source[1:].partition("!")[0], target, text.removeprefix(":")

    def wait_for(self, nick, channel):
        """Return once the nick is in the channel."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self.send(f"NAMES {channel}")
            if nick in [name.lstrip("@+") for name in self.expect(" 353 ").split(" :", 1)[1].split()]:
                return
            time.sleep(0.05)
        raise AssertionError(f"{nick} never joined {channel}")

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()

    def _listen(self):
        with suppress(OSError), self._socket.makefile("rb") as lines:
            for line in lines:
                if line.startswith(b"PING "):
                    self._socket.sendall(b"PONG " + line[5:])
                else:
                    self._lines.put(line.rstrip(b"\r\n"))


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        return one.getsockname()[1], two.getsockname()[1]


def _unpack():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-q", "ngircd", "libident"], cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, UNPACKED], check=True)


if __name__ == "__main__" and not (UNPACKED / "usr/sbin/ngircd").exists():
    _unpack()
