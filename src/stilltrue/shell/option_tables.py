"""Lists the options of common programs, as specs for `options.Options`."""

_COPY = "f|force i|interactive? n|no-clobber v|verbose t|target-directory= T|no-target-directory S|suffix= b"
_OWNER = "R|recursive f|silent|quiet v|verbose c|changes h|no-dereference reference= from="
_NPM = """g|global f|force D|save-dev S|save y|yes w|workspace= C|prefix|dir|cwd= registry= tag= access= otp=
    loglevel= userconfig= cache= filter= s|silent dry-run script-shell= node-options="""
_PIP = """r|requirement= e|editable= U|upgrade i|index-url= extra-index-url= t|target= c|constraint= q|quiet
    v|verbose y|yes user break-system-packages python= proxy= cache-dir= log="""

_MAVEN = """q|quiet B|batch-mode e|errors X|debug o|offline U|update-snapshots N|non-recursive V|show-version
    D|define= P|activate-profiles= T|threads= f|file= s|settings= -pl|projects= -rf|resume-from= -am|also-make
    -amd|also-make-dependents -ntp|no-transfer-progress -nsu|no-snapshot-updates -fae|fail-at-end
    -ff|fail-fast -fn|fail-never"""
_GRADLE = """q|quiet i|info s|stacktrace offline daemon no-daemon parallel continue build-cache no-build-cache
    rerun-tasks console= warning-mode= x|exclude-task= p|project-dir= P|project-prop= D|system-prop="""
_HTTPIE = """j|json f|form multipart raw= pretty= s|style= p|print= h|headers b|body m|meta v|verbose all
    S|stream o|output= d|download c|continue q|quiet a|auth= A|auth-type= offline proxy= F|follow
    max-redirects= timeout= check-status verify= cert= cert-key= I|ignore-stdin ignore-netrc help version"""
_COMPOSE = "f|file= p|project-name= env-file= project-directory= v|volumes d|detach"
PROGRAMS = {
    "rm": "r|R|recursive f|force i I interactive? d|dir v|verbose no-preserve-root preserve-root?",
    "cp": f"{_COPY} r|R|recursive a|archive l|link s|symbolic-link p preserve? parents u|update? L P d",
    "mv": f"{_COPY} u|update?",
    "ln": f"{_COPY} s|symbolic r|relative",
    "install": f"{_COPY} d|directory D m|mode= o|owner= g|group= s|strip strip-program=",
    **dict.fromkeys(("chmod", "chown", "chgrp"), _OWNER),
    "curl": """o|output= O|remote-name remote-name-all J|remote-header-name output-dir= X|request= H|header=
        d|data= data-ascii= data-binary= data-raw= data-urlencode= json= F|form= form-string= T|upload-file=
        u|user= A|user-agent= e|referer= b|cookie= c|cookie-jar= D|dump-header= K|config= x|proxy= url=
        m|max-time= connect-timeout= retry= retry-delay= retry-max-time= max-redirs= w|write-out= r|range=
        C|continue-at= E|cert= key= cacert= resolve= connect-to= unix-socket= abstract-unix-socket= trace=
        trace-ascii= stderr= limit-rate= proto= preproxy= socks4= socks5= socks5-hostname= doh-url= noproxy=
        s|silent S|show-error f|fail fail-with-body L|location k|insecure I|head i|include v|verbose G|get
        g|globoff N|no-buffer q|disable 4|ipv4 6|ipv6 #|progress-bar no-progress-meter compressed create-dirs
        V|version h|help? http1.1 http2 tlsv1.2 tlsv1.3 retry-all-errors retry-connrefused 0|http1.0
        http2-prior-knowledge http3 fail-early path-as-is raw no-keepalive no-sessionid basic digest
        oauth2-bearer= url-query= Z|parallel z|time-cond= R|remote-time y|speed-time= Y|speed-limit=
        max-filesize= keepalive-time= trace-time""",
    **dict.fromkeys(("http", "https", "xh"), _HTTPIE),
    "wget": """O|output-document= o|output-file= a|append-output= P|directory-prefix= i|input-file= e|execute=
        U|user-agent= T|timeout= t|tries= w|wait= l|level= header= method= post-data= post-file= body-data=
        body-file= user= password= config= use-askpass= load-cookies= save-cookies= q|quiet v|verbose n=
        no-verbose c|continue r|recursive m|mirror p|page-requisites H|span-hosts N|timestamping spider
        S|server-response no-check-certificate content-disposition show-progress no-clobber V|version
        h|help retry-connrefused waitretry= connect-timeout= read-timeout= max-redirect= progress=""",
    "date": "d|date= r|reference= s|set= f|file= u|utc v= j R|rfc-email I|iso-8601?",
    "docker": "H|host= context= config= log-level= D|debug",
    "docker-compose": _COMPOSE,
    "kubectl": """n|namespace= context= cluster= kubeconfig= s|server= user= as= token= f|filename= o|output=
        l|selector= c|container= k|kustomize= A|all-namespaces all force grace-period= R|recursive v=
        i|stdin t|tty w|watch""",
    "npm": _NPM,
    "pnpm": _NPM.replace("w|workspace=", "w|workspace-root F|filter= r|recursive").replace(" filter=", ""),
    "yarn": _NPM,
    "pip": _PIP,
    "pip3": _PIP,
    "make": "C|directory= f|file|makefile= j|jobs? k|keep-going n|dry-run s|silent B|always-make E|eval=",
    "mvn": _MAVEN,
    "mvnw": _MAVEN,
    "gradle": _GRADLE,
    "gradlew": _GRADLE,
    "cargo": "q|quiet v|verbose locked frozen offline color=",
    "uv": "q|quiet v|verbose offline no-cache no-progress color= directory= project=",
    "poetry": "q|quiet v|verbose n|no-interaction no-ansi C|directory=",
    "gh": "R|repo= X|method= H|header= b|body= t|title= q|jq= json=",
}

_CONTAINER = """v|volume= e|env= p|publish= u|user= w|workdir= name= network|net= mount= entrypoint= d|detach
    i|interactive t|tty rm privileged"""
_SUBCOMMANDS = {
    "docker run": _CONTAINER,
    "docker exec": _CONTAINER,
    "docker build": "f|file= t|tag= build-arg=",
    "docker compose": _COMPOSE,
    "docker": "f|force a|all v|volumes q|quiet filter= format=",
}

GIT = """C= c= git-dir= work-tree= namespace= config-env= attr-source= exec-path? P|no-pager p|paginate bare
    no-optional-locks literal-pathspecs no-replace-objects v|version h|help"""

_FETCH = "f|force p|prune t|tags all q|quiet v|verbose depth= upload-pack="
_LOG = "output= S= G= n|max-count= author= grep= since= until= format? pretty? p|patch stat? oneline ext-diff"
GIT_COMMANDS = {
    "push": """f|force force-with-lease? force-if-includes d|delete u|set-upstream n|dry-run all mirror tags
        follow-tags prune no-verify q|quiet v|verbose o|push-option= repo= receive-pack|exec=""",
    "commit": """m|message= F|file= C|reuse-message= c|reedit-message= a|all n|no-verify amend no-edit e|edit
        s|signoff S|gpg-sign? q|quiet v|verbose author= date= fixup= squash= trailer= allow-empty""",
    "reset": "hard soft mixed merge keep q|quiet p|patch pathspec-from-file=",
    "clean": "f|force d x X n|dry-run q|quiet i|interactive e|exclude=",
    "checkout": "f|force b= B= orphan= p|patch q|quiet t|track? m|merge ours theirs pathspec-from-file=",
    "switch": "f|force|discard-changes c|create= C|force-create= d|detach q|quiet",
    "restore": "s|source= S|staged W|worktree p|patch q|quiet pathspec-from-file=",
    "branch": "d|delete D f|force m|move M c|copy C a|all r|remotes l|list v|verbose u|set-upstream-to=",
    "tag": "d|delete f|force a|annotate m|message= F|file= l|list s|sign",
    "add": "f|force A|all u|update p|patch n|dry-run v|verbose",
    "rm": "r f|force cached n|dry-run q|quiet pathspec-from-file=",
    "mv": "f|force k n|dry-run v|verbose",
    "stash": "m|message= u|include-untracked a|all k|keep-index q|quiet",
    "merge": "m|message= s|strategy= X|strategy-option= no-ff ff-only squash abort no-verify",
    "rebase": "i|interactive x|exec= onto= s|strategy= f|force-rebase abort continue skip no-verify",
    "fetch": _FETCH,
    "pull": f"{_FETCH} r|rebase? ff-only",
    "clone": """u|upload-pack= c|config= template= b|branch= o|origin= depth= q|quiet filter= j|jobs=
        reference= separate-git-dir= bare mirror single-branch recursive|recurse-submodules?""",
    "worktree": "b= B= f|force d|detach q|quiet reason=",
    "init": "b|initial-branch= template= separate-git-dir= q|quiet bare",
    "ls-remote": "upload-pack|exec=",
    "archive": "o|output= exec= remote= format= prefix=",
    "grep": "O|open-files-in-pager? e= f= A= B= C=",
    "difftool": "x|extcmd= t|tool=",
    "config": "global system local worktree f|file= l|list get get-all get-regexp unset unset-all add e|edit",
    "status": "s|short b|branch porcelain? u|untracked-files?",
    "format-patch": "o|output-directory= output=",
    **dict.fromkeys(("diff", "log", "show", "diff-tree", "rev-list", "blame", "shortlog"), _LOG),
}

# Each option here does all that the other does, so a rule against the other covers it.
IMPLIED = {"cp": {"a": "r"}, "git push": {"mirror": "f"}}
BRANCH_SHORTHANDS = {"D": ("d", "f"), "M": ("m", "f"), "C": ("c", "f")}
SUBCOMMAND_ALIASES = {
    "npm": {"i": "install", "add": "install", "rm": "uninstall", "remove": "uninstall", "run-script": "run"},
    "pnpm": {"i": "install", "rm": "remove"},
}
# Programs that run every operand as a goal, so that `make test deploy` does what `make deploy` does.
WITH_GOALS = ("make", "mvn", "mvnw", "gradle", "gradlew")
# Programs whose `-name` is one option, not four.
WHOLE_WORD_OPTIONS = ("find", "go", "java", "terraform", "tofu", "openssl", "gcc", "clang", "ffmpeg")


def spec_of(program: str, command: str) -> str:
    """Return the spec of a program's options and its subcommand's, or for git of its own alone."""
    if program == "git":
        return GIT
    own = _SUBCOMMANDS.get(f"{program} {command}", _SUBCOMMANDS.get(program, ""))
    return f"{PROGRAMS.get(program, '')} {own}".strip()
