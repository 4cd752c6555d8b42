"""Finds secrets that follow their label, in any language. The value itself must look like a secret."""

import re
from collections.abc import Iterator
from functools import cache

from stilltrue.screen import characters, values
from stilltrue.screen.values import compiled

# ruff: noqa: RUF001

PASSWORD = """
passwort kennwort passphrase zugangscode wachtwoord paswoord wagwoord mot_de_passe motdepasse mdp
phrase_de_passe phrase_secrete contrasen contrasinal clave_de_acceso frase_de_paso senha palavra-passe
palavra_passe frase_secreta parola_d'ordine parol pasahitz losenord adgangskode kodeord passord lykilor
salasan salalause haslo heslo hesla geslo lozink zapork jelszo jelszav slaptazod sifre fjalekalim kata_sandi
kata_laluan sandi mat_khau matkhau nenosiri nywila cyfrinair pasfhocal pasvort
parool sifra passwoord contrasign kontrasenyas focal_faire facal-faire ger-tremen iphasiwedi
şifrə ססמה शब्दकूट गुप्तशब्द गोप्यशब्द গুপ্তশব্দ পাছৱৰ্ড රහස්පදය അടയാളവാക്ക് ପ୍ରବେଶ_ସଙ୍କେତ ପ୍ରବେଶ_ସଂକେତ
hasło hasła hasłem парол лозинк құпия_сөз құпиясөз нууц_үг κωδικό συνθηματικό գաղտնաբառ პაროლ סיסמ
كلمة_المرور كلمة_مرور كلمة_السر كلمة_سر رمز_عبور رمز_ورود گذرواژه پسورد پاس_ورڈ
पासवर्ड कूटशब्द संकेतशब्द পাসওয়ার্ড ਪਾਸਵਰਡ પાસવર્ડ கடவுச்சொல் పాస్‌వర్డ్ సంకేతపదం ಪಾಸ್‌ವರ್ಡ್ ಗುಪ್ತಪದ
പാസ്‌വേഡ് രഹസ്യവാക്ക് මුරපදය รหัสผ่าน ລະຫັດຜ່ານ ពាក្យសម្ងាត់ စကားဝှက် የይለፍ_ቃል
密码 密碼 口令 パスワード パスフレーズ 合言葉 비밀번호 비밀_번호 비번 패스워드 암호
"""

SECRET = """
geheimnis clave secreto segredo segreto hemlighet salaisuus sekret rahasia jeton khoa_api
khoa_bi_mat ma_bi_mat api-schlussel api-sleutel cle_api cle_d'api cle_secrete chave_secreta chave_de_api
chiave_api klucz_api
секрет токен api-ключ ключ_api μυστικό אסימון توکن टोकन โทเค็น
密钥 秘钥 密鑰 金鑰 私钥 令牌 權杖 トークン シークレット apiキー 秘密鍵 토큰 시크릿 비밀키 인증키 api_키 api키
"""

# Maps, caches and keyboards have these too.
KEY = """
schlussel schluessel sleutel cle clef llave chave chiave nyckel nokkel avain klucz klic kljuc kulcs cheie
anahtar kunci khoa nøkkel nøgle ключ κλειδί מפתח مفتاح رمز کلید कुंजी คีย์ กุญแจ キー 鍵 액세스_키
"""

PIN = """
pin geheimzahl code_secret passcode
пин-код пінкод пін-код пин 暗証番号 핀_번호 핀번호 पिन الرقم_السري
"""

# English labels also turn up in the sentences of other languages.
ENGLISH_PASSWORD = "password passwd passcode pw credentials creds"
ENGLISH_KEY = "secret token api_key api-key apikey key_is"

# The words for "is" and "was", and for the "to" of "changed to".
LINKS = """
is was ist lautet war es era sera est etait e ar er on oli jest to je este yra ir adalah ialah yaitu la
это είναι היא הוא هي هو คือ 是 为 為 成 は が を 는 은 가 이
"""

# Names that go with a version, and that a note on a login may mention.
PRODUCTS = """
windows ubuntu debian fedora android iphone macos office microsoft chrome firefox safari openssl postgres
"""

# What a form or a note says about a password in place of giving it.
ORDINARY = """
erforder benotig unbekannt geandert falsch ungultig keine obligat requer requis requir necess neces opcion
option facultat incorre invalid inconnu desconoc descon ningun nenhum aucun nessun richiest verplicht vereist
onbekend wymagan gerekli zorunlu wajib pflicht passw kennw contras vault keychain
обязател необязател требует неверн отсутств неизвест изменен парол
"""


_KIND = "a password or key"
_MAX_WORDS = 6
_MAX_CHARACTERS = 160
_PAST_LATIN = "\u0370"
# Scripts in which no space divides a value from the words around it, from Thai to Korean.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# Most labels in a long text have none of these near them, and cost no more than this search.
_SIGNS_OF_A_VALUE = {
    "password": r"[\d:=\"'`!@#$%^&*]",
    "secret": r"\d",
    "key": r"\d[A-Za-z]{1,12}\d",
    "pin": r"\d{4}",
}
_ALONE = (
    r"""[ *]{0,3}[:=][ *]{0,3}(?:\r?\n[ \t]{0,40})?(?P<value>(?![\"'`(])[!-~]{8,100}(?<![.,;]))\r?(?:\n|\Z)"""
)
_PIECE = (
    r"""(?P<stop>[\n;\u3002\u0964]|[.!?](?:\s|$))|(?P<sign>[:=\u2013\u2014\u2192|]|->|-(?=\s))|"""
    r"""(?<![A-Za-z])(?P<quote>["'`]) ?(?P<quoted>[^\s"'`:=,][^\n"'`]{1,80}?) ?(?P=quote)|"""
    rf"(?P<script>[{_UNSPACED}]+)|"
    rf"""(?P<word>[^\s"'`,;:=()|*\u3001\u3002\u060c\u0964{_UNSPACED}]"""
    rf"""[^\s"'`,;|\u3001\u3002\u060c\u0964{_UNSPACED}]*(?<![.:)?*]))"""
)


def find(text: str, is_secret: bytearray, vocabulary: str | None) -> Iterator[tuple[int, int, str]]:
    """Search a text that has been through `characters.plain`. `is_secret` marks what other rules found."""
    lowered = text.lower()
    present = None if text.isascii() else set(lowered)
    labels = _labels(text.isascii())
    if not present and not vocabulary:
        labels = [each for each in labels if each[0] in lowered]
    for label, sort, is_english in labels:
        if (present and label[0] not in present) or (
            vocabulary and characters.key_of(label) not in vocabulary
        ):
            continue
        at = lowered.find(label)
        while at >= 0:
            end = at + len(label)
            is_settled = is_english and 1 in is_secret[end : end + 5]
            is_label = not is_settled and _starts_a_word(text, at, label)
            if is_label and (span := _value(text, at, end, sort, is_english)):
                yield *span, _KIND
                end = span[1]
            at = lowered.find(label, end)


@cache
def _labels(only_ascii: bool) -> list[tuple[str, str, bool]]:
    lists = (
        (PASSWORD, "password", False),
        (SECRET, "secret", False),
        (KEY, "key", False),
        (PIN, "pin", False),
        (ENGLISH_PASSWORD, "password", True),
        (ENGLISH_KEY, "key", True),
    )
    return [
        (spelling, sort, is_english)
        for listed, sort, is_english in lists
        for label in _folded(listed, only_ascii)
        for spelling in dict.fromkeys((label.replace("_", " "), label))
    ]


@cache
def _folded(listed: str, only_ascii: bool = False) -> tuple[str, ...]:
    return tuple(characters.folded(word) for word in listed.split() if word.isascii() or not only_ascii)


def _starts_a_word(text: str, at: int, label: str) -> bool:
    """A long label may end a compound, such as "Datenbankpasswort"."""
    if len(label) >= 7 or label[0] >= "\u0590" or not at:
        return True
    before = text[at - 1]
    return not (before.islower() or before.isupper()) or (before.islower() and text[at].isupper())


def _value(text: str, at: int, end: int, sort: str, is_english: bool) -> tuple[int, int] | None:
    """Return the first of the next few words that could be what the label names."""
    label, limit = text[at:end], end + _MAX_CHARACTERS
    may_be_a_word = sort == "password" and label[0] >= _PAST_LATIN
    if not may_be_a_word and not compiled(_SIGNS_OF_A_VALUE[sort]).search(text, end, limit):
        return None
    if (start := _past_ending(text, label, end, is_english)) is None:
        return None
    # Alone after its sign, even on the next line, a password can hold any character.
    alone = compiled(_ALONE).match(text, start, limit) if sort == "password" and not is_english else None
    if alone and _is_strong(alone["value"]) and _is_literal(alone["value"].lstrip("-")):
        return alone.span("value")
    link, count = "", 0
    for piece in compiled(_PIECE).finditer(text, start, limit):
        if piece["stop"] or count > _MAX_WORDS:
            break
        if piece["sign"]:
            link = piece["sign"]
            continue
        span = _extent(text, piece, link if sort == "password" and not count else "")
        value = text[span[0] : span[1]]
        if _is_secret(text, at, label, span, sort, is_english, link, count):
            # Only the start of a long value has been read.
            rest = compiled(r"[\w+/=.-]*").match(text, limit) if span[1] >= limit - 2 else None
            return (span[0], rest.end()) if rest else span
        links = _folded(LINKS)
        if is_english and value == "on":
            link, count = "", count + 1
        elif value.lower() in links or (piece["script"] and value.endswith(links)):
            link = "is"
        elif link in ("=", ":") and value.isascii():
            break
        else:
            link, count = "", count + 1
    return None


def _past_ending(text: str, label: str, end: int, is_english: bool) -> int | None:
    """Return where the label's word ends, unless it is only the start of another word."""
    if compiled(f"[{_UNSPACED}]").match(label[-1]):
        return end
    most = 0 if is_english or (len(label) < 4 and label.isascii()) else 5
    rest_of_word = compiled(rf"(?P<ending>[^\W\d_{_UNSPACED}]*)(?:[_-][A-Za-z]{{1,12}})?[\"'\]]?")
    rest = rest_of_word.match(text, end, end + 30)
    assert rest
    if len(rest["ending"]) > most or re.match(r"[\d(_/]|\.\w", text[rest.end() : rest.end() + 2]):
        return None
    return None if is_english and rest[0].startswith(("_", "-")) else rest.end()


def _extent(text: str, piece: re.Match[str], link: str) -> tuple[int, int]:
    if piece["quote"]:
        return piece.span("quoted")
    # A password can mix scripts, as long as it stands alone after its label.
    if piece["script"] and link in (":", "="):
        mixed = compiled(rf"[{_UNSPACED}]{{1,12}}[!-~]*\d[!-~]*(?=\s|\u3002|$)")
        if whole := mixed.match(text, piece.start(), piece.start() + _MAX_CHARACTERS):
            return whole.span()
    return piece.span()


def _is_secret(
    text: str, at: int, label: str, span: tuple[int, int], sort: str, is_english: bool, link: str, count: int
) -> bool:
    """`count` words stand between the label and the value, and `link` is the sign or verb just before it."""
    value, after = text[span[0] : span[1]], text[span[1] : span[1] + 2]
    if len(value) < 4:
        return False
    if sort == "pin":
        # In lower case it is also a verb, and so needs both signs that it is a label.
        is_given = (link and not count) if label == "pin" else (link or not count)
        return bool(is_given and label != "Pin" and re.fullmatch(r"\d{4,8}", value))
    has_digit = re.search(r"\d", value)
    if not (has_digit or link) or re.search(r"^-|\w[(\[]|^\w+=[^=]", value) or not _is_literal(value):
        return False
    if values.is_code(value) and not (link and re.fullmatch(r"[A-Z][a-z]+\.[A-Z][a-z]+\d+", value)):
        return False
    if sort == "secret" and link and len(value) >= 8 and re.fullmatch(r"[^\W_]*[a-z]\d[^\W_]*!?", value):
        return True
    if sort != "password":
        return _is_key(value, label, link, count)
    if _is_strong(value):
        return bool(link) or not count or not _is_numbered_name(value, is_english)
    # Other rules read English, and know which of its words are no password.
    if is_english and text[at : span[1]].isascii() and link != "is":
        return False
    if has_digit and " " not in value:
        has_letters = re.search(r"[^\W\d]{3}|[a-z]\d*[A-Z]", value)
        is_mixed = len(value) >= 6 and has_letters and not re.match(r"\d+-?[^\W\d]+$", value)
        if is_mixed and (link or not count or value.endswith("123")):
            return True
        is_linked = link and (len(value) >= 6 or not count) and not re.match(r" ?\w", after)
        return value.isdigit() and bool(is_linked or (len(value) >= 6 and not count))
    if count or (is_english and value.isascii()) or value.lower().startswith(_folded(ORDINARY)):
        return False
    if text[span[0] - 1] in "\"'`" or after.lstrip()[:1] in ('"', "`"):
        return not value.istitle() or " " not in value
    stands_alone = after[:1] in ("", "\n", "\r") and not re.match(f"[{_UNSPACED}]", value)
    # In a sentence of another script, a Latin word is not part of the grammar.
    if link and label[0] >= _PAST_LATIN and re.fullmatch(r"[a-z]{5,}", value) and after[:1] in "\r\n.\u3002":
        return True
    is_word = len(value) >= 6 and value.isalpha()
    return bool(re.search(r"\w[!@#$%^&*]+\w", value)) or (link in (":", "=") and stands_alone and is_word)


def _is_literal(value: str) -> bool:
    is_format = re.search(r"%[\d.$-]*[a-z]|%0A|\\|://|^[\w.]+\(.*\)$", value)
    return not is_format and values.is_literal(value) and not values.is_technical(value)


def _is_strong(value: str) -> bool:
    """Return whether it could be little but a password, wherever in the sentence it stands."""
    if len(value) < 8 or " " in value or "/" in value or values.is_name(value):
        return False
    has_cases = value != value.lower() and value != value.upper()
    return has_cases and bool(values.is_generated(value) or re.search(r"\d\d!?$|\d!$|\w[!@#$%]\w*\d", value))


def _is_numbered_name(value: str, is_english: bool) -> bool:
    """Recognise a name such as `Windows11`. Not every language puts "is" or a sign before a password."""
    if not re.fullmatch(r"\w+", value) or values.is_generated(value) or re.search(r"20\d\d$|123", value):
        return False
    return is_english or value.lower().startswith(_folded(PRODUCTS))


def _is_key(value: str, label: str, link: str, count: int) -> bool:
    """The label proves little, so only what looks generated counts."""
    if len(value) < 8 or " " in value or re.match(r"[0-9a-fA-F]{8}-|[0-9A-F]{8,40}$", value):
        return False
    if value != value.lower() and value != value.upper():
        return values.is_generated(value) and bool(link or not count) and "/" not in value
    return bool(link) and len(value) >= 12 and label.lower() != "key is" and values.is_generated(value)
