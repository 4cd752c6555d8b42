"""curl and wget: what they fetch, send and save."""

from stilltrue.shell.calls import Call
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg
from stilltrue.shell.spellings import PROGRAMS

_CURL_REROUTES = (
    *("K", "x", "preproxy", "socks4", "socks5", "socks5-hostname", "doh-url"),
    *("resolve", "connect-to", "unix-socket", "abstract-unix-socket"),
)


def follow(call: Call) -> None:
    options = Options(PROGRAMS[call.program], call.args)
    if options.unlisted:
        call.distrust(f"the option {options.unlisted[0]} of {call.program} is not understood")
    (_curl if call.program == "curl" else _wget)(call, options)


def _fetches(call: Call, urls: list[Arg], elsewhere: bool) -> None:
    if elsewhere:
        call.found.urls[None] = None
    for url in (arg.value for arg in urls):
        if url and url.lower().startswith("file:"):
            is_plain = url.startswith("file:///") and not set(url) & set("%{[?#")
            access = (
                call.writes if any(arg.value in ("-T", "--upload-file") for arg in call.args) else call.reads
            )
            access(Arg(url[7:] if is_plain else None))
        if url and "{" in url:  # curl's own alternatives, which can name other hosts
            call.found.urls[None] = None
        else:
            call.found.urls[url if url is None or "://" in url else f"http://{url}"] = None


def _remote_name(url: Arg) -> Arg:
    if url.value is None:
        return url
    path = url.value.partition("#")[0].partition("?")[0].split("://")[-1].partition("/")[2]
    return Arg(None if set(path) & set("%{[") else path.rpartition("/")[2] or "index.html")


def _curl(call: Call, options: Options) -> None:
    urls = options.operands + options.values("url")
    _fetches(call, urls, options.open or options.has(*_CURL_REROUTES))
    if options.has("K"):
        call.distrust("curl takes more options from a file")
    saved = [
        Arg(None) if "#" in (arg.value or "") else arg for arg in options.values("o") if arg.value != "-"
    ]
    if options.has("O", "remote-name-all"):
        saved += [Arg(None)] if options.has("J") else [_remote_name(url) for url in urls]
    for target in saved:
        call.found.file(target, call.inside(*options.values("output-dir")[-1:]), writes=True)
    call.writes(
        *(arg for arg in options.values("c", "D", "trace", "trace-ascii", "stderr") if arg.value != "-")
    )
    if any("%output{" in (arg.value or "") for arg in options.values("w")):
        call.writes(Arg(None))
    call.reads(*options.values("T", "K", "E", "key"))
    call.reads(*(arg for arg in options.values("b") if "=" not in (arg.value or arg.start)))
    for arg in options.values("d", "data-ascii", "data-binary", "json", "H", "w"):
        if (arg.value or arg.start).startswith("@") or (arg.value is None and not arg.start):
            call.reads(arg.after(1))
    for arg in options.values("data-urlencode"):
        name, at, _ = (arg.value or arg.start).partition("@")
        if at and "=" not in name:
            call.reads(arg.after(len(name) + 1))
    for arg in options.values("F"):
        content = (arg.value or arg.start).partition("=")[2]
        if content.startswith(("@", "<")) or (arg.value is None and not content):
            call.reads(Arg(arg.value and content[1:].partition(";")[0].strip('"')))


def _wget(call: Call, options: Options) -> None:
    _fetches(call, options.operands, options.open or options.has("i", "e", "config", "H"))
    if options.has("e", "config", "use-askpass"):
        call.distrust("an option gives wget settings that may run another program")
    call.reads(*options.values("i", "post-file", "body-file", "load-cookies"))
    call.writes(*(arg for arg in options.values("O", "o", "a", "save-cookies") if arg.value != "-"))
    if not options.has("O", "spider"):
        tree = options.has("r", "m", "p", "i", "content-disposition")
        for target in [Arg(".")] if tree else map(_remote_name, options.operands):
            call.found.file(target, call.inside(*options.values("P")[-1:]), writes=True, tree=tree)
