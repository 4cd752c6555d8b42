"""Follows curl, wget and HTTPie: what they fetch, send and save."""

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.option_tables import PROGRAMS
from stilltrue.shell.options import Options
from stilltrue.shell.records import GAP, LOOPBACK_IN_URLS, REPLACES, Arg

_CURL_REROUTES = """K x preproxy socks4 socks5 socks5-hostname doh-url resolve connect-to unix-socket
    abstract-unix-socket""".split()
_LOOPBACK = (*LOOPBACK_IN_URLS, "0.0.0.0")


def follow(call: Invocation) -> None:
    options = Options(PROGRAMS[call.program], [_as_one_word(call, arg) for arg in call.args])
    if options.unlisted:
        call.distrust(f"the option {options.unlisted[0]} of {call.program} is not understood")
    {"curl": _curl, "wget": _wget}.get(call.program, _httpie)(call, options)


def _as_one_word(call: Invocation, arg: Arg) -> Arg:
    """An unquoted `localhost:$PORT` adds no options, unless the command line chooses the variable's text."""
    if arg.splits and address(arg) and not call.walk.expands_text(arg.typed or "$1"):
        return Arg(None, arg.start, sketch=arg.sketch)
    return arg


def urls_of(program: str, options: Options) -> list[Arg]:
    """Return the arguments that name what is fetched."""
    if program in ("curl", "wget"):
        return options.operands + options.values("url")
    urls = httpie_parts(options)[1]
    text = urls[0].known_text if urls else ""
    if text.startswith(":"):  # `:3000/a` and `:/a` are short for localhost
        prefix = "localhost" + text.replace(":/", "/", 1) if text.startswith(":/") else f"localhost{text}"
        return [
            Arg(None, prefix, urls[0].splits, sketch=prefix + GAP) if urls[0].value is None else Arg(prefix)
        ]
    return urls


def httpie_parts(options: Options) -> tuple[str, list[Arg], list[Arg]]:
    """Return the method if one is given, the URL if there is one, and the request's items."""
    first = options.operands[0].value or "" if len(options.operands) > 1 else ""
    method = first.upper() if first.isalpha() and first != "localhost" else ""
    rest = options.operands[1:] if method else options.operands
    return method, rest[:1], rest[1:]


def address(url: Arg) -> str | None:
    """Return a URL with its scheme, or None if its host is not known. GAP ends one that is known in part."""
    text = url.known_text if "://" in url.known_text else f"http://{url.known_text}"
    if "{" in text:  # curl's own alternatives, which can name other hosts
        return None
    if url.value is not None:
        return text
    scheme, _, rest = text.partition("://")
    authority, slash, _ = rest.replace("?", "/").partition("/")
    if slash and authority:
        return f"{scheme}://{authority}/{GAP}"
    host = authority.rpartition(":")[0]
    return f"{scheme}://{host}/{GAP}" if host in _LOOPBACK and "@" not in url.sketch else None


def is_loopback(url: Arg) -> bool:
    authority = (address(url) or "").partition("://")[2].replace("?", "/").partition("/")[0].lower()
    host, _, port = authority.rpartition(":")
    return authority in _LOOPBACK or (host in _LOOPBACK and port.isdigit())


def _fetches(call: Invocation, urls: list[Arg], elsewhere: bool) -> None:
    """Record the URLs. `elsewhere` says that an option may send a request to some other address."""
    if elsewhere:
        call.found.urls.append(None)
    for arg in urls:
        url = arg.value
        if url and url.lower().startswith("file:"):
            is_plain = url.startswith("file:///") and not set(url) & set("%{[?#")
            file = Arg(url.removeprefix("file://") if is_plain else None)
            if any(arg.value in ("-T", "--upload-file") for arg in call.args):
                call.writes(file)
            else:
                call.reads(file)
        call.found.urls.append(address(arg))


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
    urls = urls_of("curl", options)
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
    for arg in options.values("data-urlencode", "url-query"):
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


def _httpie(call: Invocation, options: Options) -> None:
    urls = urls_of(call.program, options)
    if call.program == "https":
        urls = [Arg(f"https://{url.value}") if url.value and "://" not in url.value else url for url in urls]
    _fetches(call, urls, options.may_hide_options or options.has("proxy"))
    call.writes(*options.values("o"), loss=REPLACES)
    if options.has("d") and not options.has("o"):
        call.writes(Arg(None))  # the server may choose the name
    call.reads(*options.values("cert", "cert-key"))
    for item in httpie_parts(options)[2]:
        name, at, path = item.known_text.partition("@")
        if at and not set(name.rstrip(":=")) & set(":="):
            call.reads(Arg(item.value and path.partition(";")[0]))
