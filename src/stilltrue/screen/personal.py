"""Finds personal data, and tells it from the examples and numbers that fill developers' notes."""

import re

from stilltrue.screen.values import Match, Rule, text_before

# What follows the last dot in `icon@dark.png`, `getty@tty1.service` or `root@db.internal`.
_NOT_A_DOMAIN = (
    r"png|jpe?g|gif|svg|webp|avif|ico|s?css|[cm]?[jt]sx?|json|ya?ml|toml|txt|html|rb|patch|tgz|gz|lock|conf|"
    r"service|socket|timer|target|local|localhost|localdomain|internal|lan"
)
# Accounts on a server, which name no person.
_ACCOUNTS = ("git", "hg", "root", "ubuntu", "ec2-user", "azureuser", "deploy", "www-data", "postgres")
# Options and paths may stand before the address. Each is matched in one way only, or this would backtrack.
_LOGIN = (
    r"\b(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id)"
    r"(?: ++(?>-\w+(?= )(?: ++[^\s-]\S*+)?|(?=\S*[./])\S++))* +$"
)
_CARD = (
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35|62|65)\d{14}|(?:6011|64[4-9]\d)\d{12}|3[47]\d{13}|3[068]\d{12}"
)


def _email(match: Match) -> bool:
    before, after = text_before(match, 120), match.string[match.end() : match.end() + 2]
    return not (
        match["user"] in _ACCOUNTS
        or re.fullmatch(_RESERVED, match["host"].lower())
        or re.fullmatch(_NO_REPLY, match["user"].lower())
        or re.fullmatch(_NOT_A_DOMAIN, match["suffix"])
        or re.match(r"v?\d+\.[\dx]|\dx\.", match["host"])
        or match["host"] in ("openssh.com", "libssh.org")  # Names of ciphers.
        or match["host"].endswith(".gserviceaccount.com")
        or re.match(r"\(|:[\w/~]", after)
        or re.search(r"://[^\s/]*$", before)
        or re.search(_LOGIN, before)
    )


def _phone(match: Match) -> bool:
    decimal = re.fullmatch(r"\+\d+\.\d+", match[0])
    return not decimal and 9 <= sum(map(str.isdigit, match[0])) <= 15 and _real_phone(match)


def _real_phone(match: Match) -> bool:
    return not re.fullmatch(_FICTIONAL_PHONE, re.sub(r"\D", "", match.groupdict().get("value") or match[0]))


def _card(match: Match) -> bool:
    digits = re.sub(r"\D", "", match[0])
    # One identifier in ten passes the checksum by chance.
    label = r"(?i)(?:\b(?:run|job|build|trace|span|seed|pipeline)s?|(?:\b|_)id|timestamp)\W{1,4}$"
    if not re.fullmatch(_CARD, digits) or (match[0].isdigit() and re.search(label, text_before(match, 16))):
        return False
    is_test_card = re.search(_PATTERNED_CARD, digits) or digits in _TEST_CARDS.split()
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(number // 10 + number % 10 for number in weighted) % 10 == 0 and not is_test_card


def _iban(match: Match) -> bool:
    groups = match[0].split()
    # A short word in capitals after the number looks like one more group.
    for code in ("".join(groups), "".join(groups[:-1])):
        if len(code) >= 15 and int("".join(str(int(char, 36)) for char in code[4:] + code[:4])) % 97 == 1:
            return not re.fullmatch(r"[0-9A-F]{32}", code) and code not in _SAMPLE_IBANS.split()
    return False


_START, _END = r"(?<![\w.+/-])", r"(?![\w]|[.-]\d)"

RULES = (
    Rule(
        "an email address",
        ("@",),
        r"(?u:(?<![\w.+%-])(?P<user>[\w.+%-]++)(?<=\w)@"
        r"(?P<host>(?:[\w-]{1,63}+\.){1,8}(?P<suffix>[A-Za-z]{2,24})))"
        r"(?![A-Za-z0-9_]|\.[A-Za-z0-9])",
        _email,
    ),
    Rule(
        "a bank account number (IBAN)",
        ("00",),
        r"\b[A-Z]{2}\d\d(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)\b",
        _iban,
    ),
    Rule(
        "a payment card number",
        ("0" * 14, "0000 0000", "0000-0000"),
        _START + r"(?:\d{14,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))" + _END,
        _card,
    ),
    Rule(
        "a social security number",
        ("000-00-0000",),
        _START + r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}" + _END,
    ),
    Rule(
        "a social security number",
        ("ssn", "social security"),
        r"(?i)(?<![a-z])(?:ssn|social security(?: number)?)(?: is)?\W{1,5}"
        r"(?P<value>\d{3}[ -]?\d\d[ -]?\d{4})\b",
    ),
    Rule(
        "a phone number",
        ("+0",),
        r"(?<![\w.+)\]-])\+(?:[1-9]\d{0,2}(?:[ .-]?\(\d{1,4}\)[ .-]?\d{1,8}|[ .-]\d{1,10})"
        r"(?:[ .-]\d{2,8}){0,5}|[1-9]\d{10,13})" + _END,
        _phone,
    ),
    Rule(
        "a phone number",
        ("000-0000", "000.0000", ") 000 0000"),
        _START + r"(?:1[.-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)\d{4}" + _END,
        _real_phone,
    ),
    Rule(
        "a phone number",
        ("phone", "tel", "mobile", "fax", "whatsapp", "call"),
        r"(?i)(?<![a-z])(?:(?:tele|cell)?phone|tel|mobile|fax|whatsapp|call \w{1,20} (?:at|on))"
        r"(?:[ _]?number)?(?: is)?[\s\"':=.]{1,5}(?!\d{4}-\d\d-\d\d)"
        r"(?P<value>\+?\(?\d(?:[ ()-]{0,2}\d){8,14})" + _END,
        _real_phone,
    ),
)


# RFC 2606 and RFC 6761, and the hosts that forges give out in place of an address.
_RESERVED = r"(?:.*\.)?(?:example\.(?:com|net|org|edu)|example|test|invalid|localhost)|(?:.*\.)?no-?reply\..*"
_NO_REPLY = r"(?:.*[._+-])?(?:no[._-]?reply|do[._-]?not[._-]?reply)(?:[._+-].*)?|mailer-daemon"

# Numbers that regulators keep for fiction, as digits alone.
_FICTIONAL_PHONE = (
    r"1?(?:\d{3}555\d{4}|555\d{7})|1?1?234567890?"
    r"|(?:440?|0)(?:1632960|2079460|1(?:1[3-8]|[2-6]1)4960|1914980|289649[06]|2920180|7700900|8081570|"
    r"9098790|3069990)\d{3}"
    r"|(?:610?|0)(?:[2378](?:5550|7010)\d{4}|49157\d{4})"
    r"|(?:330?|0)(?:19900|26191|35301|46571|53649|63998)\d{4}"
    r"|(?:490?|0)(?:3023125|6990009|4066969|2214710|8999998)\d{3}"
)

# Processors make most test cards from a repeated group or a run of zeros, which an issued card hardly has.
_PATTERNED_CARD = r"(\d)\1{6}|(\d\d)\2{4}|^(\d{4})\3\3|^400000|^(\d)\4{3}(\d)\5{3}(\d)\6{3}"
_TEST_CARDS = """
378282246310005 371449635398431 378734493671000 30569309025904 38520000023237 3056930009020004 36227206271667
36259600000004 6011000990139424 3566002020360505 3530111333300000 5200828282828210 4012888888881881
4012000033330026 4012000077777777 4005519200000004 4009348888881881 4217651111111119 4500600000000061
2223003122003222 2223000048400011 2223000048410010 6555900000604105 5425233430109903 4263982640269299
374245455400126 4917610000000000 4988438843884305 4166676667666746 5555341244441115 5577000055770004
4000056655665556 5105105105105100 6011981111111113 6205500000000000004
6011601160116611 4007000000027 4012001037141112 4929000000006
"""

# The samples that the IBAN registry, banks' guides and payment processors print.
_SAMPLE_IBANS = """
AT611904300234573201 BE68539007547034 BE71096123456769 BE62510007547061 CH9300762011623852957
CZ6508000000192000145399 DE89370400440532013000 DE75512108001245126199 DE02120300000000202051
DK5000400440116243 ES9121000418450200051332 ES7921000813610123456789 FI2112345600000785
FR1420041010050500013M02606 FR7630006000011234567890189 GB29NWBK60161331926819 GB82WEST12345698765432
GB33BUKB20201555555555 IE29AIBK93115212345678 IT60X0542811101000000123456 LU280019400644750000
NL91ABNA0417164300 NL02ABNA0123456789 NL39RABO0300065264 NO9386011117947 PL61109010140000071219812874
PT50000201231234567890154 SE4550000000058398257466 SE3550000000054910000003
"""

KEY_HINTS = ("example", "k_test_", "eby0vdm", "c0y0ydjf", "sflkxw", "0leixact")
# From the manuals of AWS, Stripe, Azure's two emulators, jwt.io and reCAPTCHA.
KEYS = (
    r"(?<![A-Za-z0-9+/])(?:A[A-Z0-9]{12}EXAMPLE|[A-Za-z0-9+/]{30}EXAMPLEKEY"
    r"|[sp]k_test_(?:4eC39HqLyjWDarjtT1zdp7dc|BQokikJOvBiI2HlWgH4olfQ2|TYooMQauvdEDq54NiTphI7jx)"
    r"|Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=*"
    r"|C2y6yDjf5/R\+ob0N8A7Cgv30VRDJIWEHLM\+4QDU5DE2nQ9nDuVTqobD4b8mGGyPMbIZnqyMsEcaGQy67XIw/Jw=*"
    r"|eyJ[\w-]{33}\.eyJ[\w-]{71}\.SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV_adQssw5c"
    r"|6LeIxAcTAAAAA(?:JcZVRqyHh71UMIEGNQ_MXjiZKhI|GG-vFI1TnRWxMZNFuojJ4WifJWe))(?![A-Za-z0-9+/])"
)
