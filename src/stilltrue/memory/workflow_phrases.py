"""Lists the English phrases by which a memory shows that it is about an occasion.

A word alone says little: "commit" may be a transaction's, and most facts have "test" somewhere. So these
are phrases that a rule about the work would use. Each line is a pattern for whole words in lower case, in
which `^` is the start of a sentence, `~` is up to three words, and `…` is any part of one clause.
"""

from typing import NamedTuple


class Phrases(NamedTuple):
    stems: str
    """A text must have a word that starts with one of these, or the patterns are not even compiled."""
    clearly: str
    likely: str = ""
    perhaps: str = ""
    other_sense: str = ""
    """With one of these in the text, its words mean something else, unless it is plainly about git."""


_WHEN = r"(?:before|after|when|whenever|prior to) (?:you |we |each |every |any |an? |the )*"
_RULE = r"(?:must|should|needs?|requires?|never|always|only|ha(?:ve|s) to|go(?:es)?|gets?|belongs?)"
_NEVER = r"(?:never|not|\w+n't)"
_NEW = r"(?:new|(?:add|adding|create|creating) (?:an?|another))"
_TESTS = r"(?:tests?|specs|suites?|doctests|test_\w+|\S+[_.](?:test|spec)(?:\.\w+)?)"
_PULL = r"(?:prs?|pull requests?|merge requests?)"
_DEPENDENCY = r"(?:dependenc(?:y|ies)|deps?)"
_NO_NAME = "(?:the|all|our|unit|if|when|run|running|an?|in|on|every|most|new|before|after|no)"
_FLAKY = "flak(?:e?y|es?|iness)"
TROUBLE = (
    rf"(?:{_FLAKY}|hangs?|fails?|failing|failures?|times? out|slow|skipped|skips?|crash\w*|dies?|breaks?"
    r"|intermittent\w*|segfaults?|errors? out)"
)
SOME_TESTS = rf"""
    test_\w+…{TROUBLE}
    \w+[_.](?:test|spec)(?:\.\w+)?…{TROUBLE}
    ^(?:the |some )?(?:"[\S ]+" |(?:(?!{_NO_NAME} )\S+ ){{1,4}})tests?(?!/)
    tests? (?:for|of|in|under) \S+…{TROUBLE}
    """
"""A memory about running tests that has one of these is about some of them only."""

_THINGS = r"(?P<things>(?:\S{1,40}(?<![.;:]) ){0,8}?[a-z]+)"
_LISTED = "(?:added|registered|documented|listed|declared|opt-in)"
ADDITIONS = (
    rf"(?<!no )new {_THINGS} (?:also )?(?:{_RULE}|(?:is|are)(?:n't| not| {_LISTED}))",
    rf"(?:^|when |whenever |after |if |to )(?:you |we )?(?:add|adding) (?:an?|another|new) {_THINGS}(?=[,:])",
    rf"when adding (?:an?|another|new) {_THINGS}(?=\. |\.?\Z)",
    rf"(?:^|when |after )adding (?:an?|another|new) {_THINGS} (?:to|means|needs|requires|takes)",
    rf"(?:^|always )(?:document|register|list|declare|put) (?:every |each |any |all )?new {_THINGS} in",
    r"(?:every|each|any|all) public (?P<things>api|method|function|class|option|parameter)(?:s|es)?",
)
"""A rule for adding something names the `things` in one of these ways."""

PHRASES = {
    "test": Phrases(
        "test spec suite flak coverage doctest",
        rf"""
        (?:re-?)?run(?:ning)? ~{_TESTS}
        {_TESTS} (?:are |is |must be )?(?:only )?(?:run|runs)
        test (?:runs?|runner|database|db)
        (?<!new )(?<!no )(?:tests|specs|suite|test_\w+|the \S+ test) ~{TROUBLE}
        {_FLAKY}
        """,
        rf"""
        (?:tests|suite) (?:also |all )?(?:need|require|take|assume|depend|bind|hit|talk|import)s?
        (?:tests|suite)…{TROUBLE}
        ^the (?:test )?suite
        coverage…(?:\d+ ?%|fails?|gate|threshold)
        """,
        "tests|suite",
    ),
    "lint": Phrases(
        "lint format reformat",
        rf"""
        run(?:ning)? ~(?:lint\w*|formatter)
        (?:lint\w*|formatter) ~(?:{TROUBLE}|rewrites?|complains?)
        (?:code|files|sources?) (?:is|are) (?:auto-?)?formatted
        ^formatting is
        {_NEVER} reformat
        """,
        "lint(?:s|ers?|ing)?|reformat\\w*|format (?:the )?code",
    ),
    "types": Phrases("type", r"type[ -]?check(?:ers?|ing)?|type: ?ignore"),
    "build": Phrases(
        "build built rebuil compil recompil packaging",
        rf"""
        {_WHEN}(?:building|build|compiling|packaging)
        ^(?:the |a )?builds? (?:\w+ )?(?:{TROUBLE}|needs?|requires?|takes?)
        (?:build|building|built) ~(?:wheels?|sdists?|binar(?:y|ies)|images?|extensions?|bundles?)
        """,
        r"""
        rebuild|recompile
        (?:clean|production|release|stale) build
        ^build (?:with|from)
        build (?:step|output|artifacts?)
        """,
    ),
    "docs": Phrases(
        "doc sphinx",
        r"""
        (?:docs?|documentation|sphinx) (?:\w+ )?(?:builds?|built)(?!/)
        build(?:s|ing)? ~(?:docs|documentation)
        """,
        "docs…at build time",
    ),
    "generate": Phrases(
        "generat regenerat codegen",
        r"""
        regenerate|codegen|code generat\w+
        (?:is|are) (?:auto-?)?generated…(?:edit\w*|hand)
        (?:is|are) (?:auto-?)?generated(?=[.;:,])
        """,
        r"(?:auto-?)?generated (?:code|files?|from|by)",
    ),
    "install": Phrases(
        "install venv virtualenv fresh",
        rf"editable install|{_WHEN}installing|fresh (?:clone|checkout|venv|virtualenv)",
        "install(?:ing)? ~(?:dependencies|deps|extras?|project|requirements)",
    ),
    "dependency": Phrases(
        "dep lock requirements pin bump upgrad stay capped vendor",
        rf"""
        (?:add\w*|new|bump\w*|upgrad\w+|updat\w+|pin\w*|chang\w+|remov\w+|no|zero) ~{_DEPENDENCY}
        {_DEPENDENCY} (?:bumps?|updates?|upgrades?|changes?)
        {_DEPENDENCY} (?:are|is) (?:pinned|managed|declared|locked|added|listed|vendored)
        lock ?files?|\w+\.lock|(?:package|pnpm)-lock
        dependency-free
        """,
        rf"""
        (?:runtime|dev|hard|required|third-party) {_DEPENDENCY}
        {_DEPENDENCY} ~{_RULE}
        {_NEVER} ~{_DEPENDENCY}|(?:dev|peer|optional)dependencies
        requirements\S*\.(?:txt|in)
        """,
        rf"""
        {_DEPENDENCY}|pin(?:s|ned)?|bump\w*|upgrad\w+|capped|vendored
        stays? (?:on|at|below) v?[\d.x]+(?!%)
        """,
        r"inject\w*",
    ),
    "migration": Phrases(
        "migrat schema",
        rf"""
        (?:{_NEW}|every|each|run|running|writ\w+|generat\w+|edit\w*|squash\w*|needs?) ~migrations?(?! guide)
        migrations? (?:files? )?(?:{_RULE}|are|is|run|live)
        {_WHEN}migrating
        """,
        "migrations?(?! guide| notes| path)|schema changes?",
    ),
    "branch": Phrases(
        "branch",
        r"""
        branch names?|name ~branch(?:es)?
        branch(?:es)? (?:are|is) (?:named|prefixed|cut|created)
        branch (?:off|from)
        (?:create|start|cut) (?:an? |the )?(?:new |feature )?branch
        """,
        "(?:topic|fix|maintenance) branch(?:es)?|(?:targets?|go(?:es)? (?:to|on)) ~branch",
    ),
    "commit": Phrases(
        "commit sign dco stage git",
        rf"""
        commit (?:messages?|subjects?|titles?|bod(?:y|ies)|summar\w+|headers?|style|prefix\w*)
        conventional[ -]commits?|signed-off-by|dco
        {_WHEN}committing
        before (?:you |each |every |any |a )*commit
        (?:{_NEVER}|always) (?:be |get )?commit(?:ted)?
        (?:same|separate|own) commits?
        {_NEVER} (?:stage|git add|check in)
        ^commits (?:{_RULE}|are|use|follow)
        ^(?:git )?commit(?:s|ting)?(?: guidelines| conventions| rules)?(?=:)
        {_WHEN}(?:making|creating|writing) (?:an? )?commits?
        (?:every|each) commit {_RULE}
        (?:keep|sign|squash) ~commits
        commit per
        (?:pre-commit|commit-msg|husky) hooks? ~(?:{TROUBLE}|rewrites?|rejects?|aborts?|runs?)
        """,
        """
        ^commit
        (?:and|then) commit (?:the|it|them|both)
        (?:is|are|be) committed
        pre-commit hooks?
        (?:single|one) commit
        """,
        other_sense=r"transactions?|roll(?:s|ed)? ?back|savepoints?|offsets?|flush\w*|autocommit|\w+\.commit",
    ),
    "push": Phrases(
        "pr pull push merge review target branch",
        rf"""
        {_WHEN}(?:pushing|push)
        {_NEVER} (?:force[ -])?push|force[ -]push\w*
        (?:open\w*|creat\w+|submit\w*|send\w*|every|each|keep) ~{_PULL}
        ^{_PULL}
        {_PULL} (?:titles?|descriptions?|bod(?:y|ies)|templates?|targets?|are|is|against|{_RULE})
        push(?:es|ed|ing)? (?:directly |straight )?to (?:main|master|origin)
        before…(?:for|requesting) review
        (?:fixes|features|changes) (?:target|go to) ~(?:branch|main|master)
        """,
        rf"(?:in|on|with) (?:the|a|your|one) (?:same |separate )?{_PULL}|squash[ -]merged?",
        other_sense="stack|queue|notifications?",
    ),
    "release": Phrases(
        "releas publish tag version pypi upload",
        rf"""
        {_WHEN}(?:releasing|publishing|tagging|release|uploading)
        ^(?:to|for a|on|at) (?:release|publish)|^releasing|^publishing
        (?:cut\w*|mak\w+|prepar\w+|do|doing|tag\w*|publish\w*) (?:an? |the )(?:new )?release
        ^(?:a )?releases?(?=:| (?:are|is|go|happen|need|must))
        release (?:process|steps|checklist|workflow|tags?|order|procedure)
        bump\w* ~_*version_*|version bumps?
        (?:publish|upload)\w* ~to (?:pypi|npm|crates)
        push\w* ~tag
        {_NEVER} publish
        """,
        r"""
        (?:git|version|signed|annotated) tags?|tags (?:are|have|look)
        version (?:number |string )?(?:lives|is (?:kept|in|set|read|derived|defined|duplicated))
        release (?:branch|commit|notes|time)
        """,
        other_sense="locks?|mutex|semaphore|pool|subscribers?|broker",
    ),
    "changelog": Phrases(
        "change news history",
        r"change ?log|(?:changes|history|news)\.(?:md|rst|txt)|news ?fragments?|changesets?|change notes?",
    ),
    "deploy": Phrases(
        "deploy redeploy",
        rf"""
        {_WHEN}deploy(?:ing|ment)?
        ^(?:to )?deploy\w*
        (?:{_NEVER}|always|only) deploy
        deploy(?:s|ments?)? (?:{_RULE}|are|is|{TROUBLE})
        """,
        "(?:re)?deploy(?:s|ing)?|deployed (?:by|with|from|through)",
    ),
    "code": Phrases(
        "code style import header banner support python node es5 every source",
        rf"""
        (?:licen[cs]e|copyright|spdx) (?:header|notice|banner)s?
        (?:every|each|all) (?:\S+ )?(?:source )?files? (?:{_RULE}|starts?|begins?|carr\w+)
        ^(?:all |new |the )?code (?:must|has to|should|needs to|stays)
        (?:support\w*|runs? on|work\w* on|targets?|compatible with) ~(?:python|node|go|java) ?\d…(?:no|only)
        (?:python|node) ?[\d.]+ is (?:still )?supported…(?:no|only)
        """,
        r"(?:house|code|coding|import) style|(?:absolute|relative) imports",
    ),
    "new-source": Phrases(
        "module source package component files",
        rf"""
        {_NEW} (?:\S+ )?(?:modules?|source files?|(?:sub)?packages?|(?:python|go|\.\w+) files?)
        (?:every|each|all) (?:\S+ )?modules? (?:{_RULE}|starts?|begins?|carr\w+|ha(?:s|ve)|declares?)
        """,
        r"new (?:public )?components?|(?:modules|source files) (?:start|begin|are named|must)",
    ),
    "new-test": Phrases(
        "test spec",
        rf"""
        new (?:\S+ )?(?:tests?|specs?)
        (?:writ\w+|adding|put|name) (?:an? |the )?(?:\w+ )?tests?
        test (?:files?|modules?|names?|functions?|classes) (?:{_RULE}|are|is|live|mirror|end|start|per)
        tests (?:for \S+ )?(?:go|live|belong|mirror|are (?:named|written|plain))
        """,
        rf"""
        ^(?:\w+ )?tests? (?:must|should|never|may not|uses?|do not|don't)
        (?:^|use…|{_NEVER}…)in (?:\w+ )?tests
        ^test(?:s|ing)? (?:conventions|patterns|style)(?=:)
        """,
        "tests",
    ),
    "new-doc": Phrases(
        "doc page toctree guide",
        rf"""
        {_NEW} (?:\w+ )?(?:docs?|documentation|guides?)|toctree
        doc\w*…new pages?|new pages?…(?:doc\w*|nav|sidebar)
        (?:docs?|documentation) (?:pages?|sources)
        (?:docs|documentation) (?:are|is) (?:written|in|plain|wrapped)
        """,
        r"(?:docs|documentation|guides) (?:uses?|lives?|go(?:es)?|must|should|follow)|^in (?:the )?docs",
    ),
    "new-file": Phrases("file", f"{_NEW} files?", "file ?names (?:are|use|must)"),
}
