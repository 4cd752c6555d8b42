"""Follows curl and wget: what they fetch, send and save."""

from stilltrue.shell.option_tables import PROGRAMS
from stilltrue.shell.options import Options
from stilltrue.shell.records import REPLACES, Arg
from stilltrue.shell.walk import Invocation

_CURL_REROUTES = """K x preproxy socks4 socks5 socks5-hostname doh-url resolve connect-to unix-socket
    abstract-unix-socket""".split()


def follow(call: Invocation) -> None:
    options = Options(PROGRAMS[call.program], call.args)
    if options.unlisted:
        call.distrust(f"the option {options.unlisted[0]} of {call.program} is not understood")
    if call.program == "curl":
        _curl(call, options)
    else:
        _wget(call, options)


def _fetches(call: Invocation, urls: list[Arg], elsewhere: bool) -> None:
    """Record the URLs. `elsewhere` says that an option may send a request to some other address."""
    if elsewhere:
        call.found.urls.append(None)
    for url in (arg.value for arg in urls):
        if url and url.lower().startswith("file:"):
            is_plain = url.startswith("file:///") and not set(url) & set("%{[?#")
            file = Arg(url.removeprefix("file://") if is_plain else None)
            if any(arg.value in ("-T", "--upload-file") for arg in call.args):
                call.writes(file)
            else:
                call.reads(file)
        if url and "{" in url:  # curl's own alternatives, which can name other hosts
            call.found.urls.append(None)
        else:
            call.found.urls.append(url if url is None or "://" in url else f"http://{url}")


def _remote_name(url: Arg) -> Arg:
    """Return the name of the file that a download is saved to by default."""
    if url.value is None:
        return url
    path = url.value.partition("#")[0].partition("?")[0].split("://")[-1].partition("/")[2]
    return Arg(None if set(path) & set("%{[") else path.rpartition("/")[2] or "index.html")


def _output_files(options: Options, *names: str) -> list[Arg]:
    """Return the values of these options, except for `-`, which means standard output."""
    return [arg for arg in options.values(*names) if arg.value != "-"]


def _curl(call: Invocation, options: Options) -> None:
    urls = options.operands + options.values("url")
    _fetches(call, urls, options.may_hide_options or options.has(*_CURL_REROUTES))
    if options.has("K"):
        call.distrust("curl takes more options from a file")
    saved = [Arg(None) if "#" in (arg.value or "") else arg for arg in _output_files(options, "o")]
    if options.has("O", "remote-name-all"):
        saved += [Arg(None)] if options.has("J") else [_remote_name(url) for url in urls]
    for target in saved:
        call.writes(target, folders=call.folders_after(*options.values("output-dir")[-1:]), loss=REPLACES)
    call.writes(*_output_files(options, "c", "D", "trace", "trace-ascii", "stderr"))
    if any("%output{" in (arg.value or "") for arg in options.values("w")):
        call.writes(Arg(None))
    call.reads(*options.values("T", "K", "E", "key"))
    call.reads(*(arg for arg in options.values("b") if "=" not in arg.known_text))
    for arg in options.values("d", "data-ascii", "data-binary", "json", "H", "w"):
        if arg.known_text.startswith("@") or (arg.value is None and not arg.start):
            call.reads(arg.after(1))
    for arg in options.values("data-urlencode"):
        name, at, _ = arg.known_text.partition("@")
        if at and "=" not in name:
            call.reads(arg.after(len(name) + 1))
    for arg in options.values("F"):
        content = arg.known_text.partition("=")[2]
        if content.startswith(("@", "<")) or (arg.value is None and not content):
            call.reads(Arg(arg.value and content[1:].partition(";")[0].strip('"')))


def _wget(call: Invocation, options: Options) -> None:
    _fetches(call, options.operands, options.may_hide_options or options.has("i", "e", "config", "H"))
    if options.has("e", "config", "use-askpass"):
        call.distrust("an option gives wget settings that may run another program")
    call.reads(*options.values("i", "post-file", "body-file", "load-cookies"))
    call.writes(*_output_files(options, "O", "o"), loss=REPLACES)
    call.writes(*_output_files(options, "a", "save-cookies"))
    if not options.has("O", "spider"):
        tree = options.has("r", "m", "p", "i", "content-disposition")
        targets = [Arg(".")] if tree else [_remote_name(url) for url in options.operands]
        for target in targets:
            call.writes(target, tree=tree, folders=call.folders_after(*options.values("P")[-1:]))
