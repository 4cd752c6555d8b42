import subprocess
import sys
import unicodedata

import pytest
import stopwordsiso

from stilltrue.memory import function_words, terms
from stilltrue.memory.foreign import lists
from stilltrue.memory.function_words import telling_terms

# Each language has a memory, a prompt about it, and a prompt that shares only grammar with it.
SENTENCES = {
    "ja": (
        "ログは標準出力に書かないようにしてください",
        "標準出力にログが出ないのはなぜですか",
        "ボタンは赤くならないようにしてください",
    ),
    "zh": ("这个服务的日志不要写到标准输出", "为什么标准输出里没有日志", "这个按钮的颜色不要改成蓝色"),
    "zh-Hant": ("這個服務的日誌不要寫到標準輸出", "為什麼標準輸出沒有日誌", "這個按鈕的顏色不要改成藍色"),
    "ko": (
        "마이그레이션은 배포 전에 실행해야 합니다",
        "배포할 때 마이그레이션이 실패했어요",
        "버튼은 저장 전에 확인해야 합니다",
    ),
    "th": ("ต้องสำรองฐานข้อมูลก่อนที่จะติดตั้ง", "ช่วยสำรองฐานข้อมูลให้หน่อยครับ", "ต้องเปลี่ยนสีปุ่มก่อนที่จะปิด"),
    "ru": (
        "Миграции базы не запускаются при деплое, это нужно делать вручную",
        "Почему миграции не прошли при деплое?",
        "Это не срочно, но кнопку нужно делать синей при наведении",
    ),
    "uk": (
        "Міграції не запускаються під час деплою, це треба робити вручну",
        "Чому міграції впали після деплою?",
        "Це не терміново, але треба змінити колір під кнопкою",
    ),
    "de": (
        "Die Migration ist nicht Teil des Deployments und wird von Hand gestartet",
        "Warum wurde die Migration nicht gestartet?",
        "Die Farbe des Knopfs ist nicht blau und wird von mir geändert",
    ),
    "es": (
        "La migración de la base de datos se ejecuta a mano en el servidor",
        "¿Por qué falla la migración en el servidor?",
        "Cambia el color de la cabecera que se ve en el menú",
    ),
    "fr": (
        "Les journaux ne sont pas écrits dans la sortie standard",
        "Pourquoi n'y a-t-il pas de journaux sur la sortie ?",
        "Les boutons ne sont pas dans la barre",
    ),
    "pt": (
        "O estado do pagamento não é salvo quando o sistema reinicia",
        "Por que o sistema perde o estado?",
        "O botão do menu não é azul quando o mouse passa",
    ),
    "it": (
        "Lo stato della migrazione non viene salvato nel database",
        "Perché lo stato della migrazione è vuoto?",
        "Lo sfondo della pagina non è blu nel menu",
    ),
    "nl": (
        "De migratie wordt niet op de server uitgevoerd",
        "Waarom faalt de migratie op de server?",
        "De knop wordt niet blauw op de pagina",
    ),
    "pl": (
        "Migracja nie uruchamia się na serwerze po wdrożeniu",
        "Dlaczego migracja stoi na serwerze?",
        "Przycisk nie zmienia się na niebieski po kliknięciu",
    ),
    "sv": (
        "Migreringen körs inte på servern och det är med flit",
        "Varför stannar migreringen på servern?",
        "Knappen är inte blå och det syns på sidan",
    ),
    "tr": (
        "Bu veritabanı için her gece bir yedek alınır",
        "Veritabanı için yedek neden yok?",
        "Bu düğme için her sayfada bir renk seç",
    ),
    "ar": (
        "يجب تشغيل ترحيل قاعدة البيانات على الخادم قبل النشر",
        "لماذا فشل ترحيل قاعدة البيانات؟",
        "يجب تغيير اللون قبل الحفظ وعلى كل صفحة",
    ),
    "hi": (
        "डेटाबेस माइग्रेशन सर्वर पर अपने आप नहीं चलता है",
        "सर्वर पर माइग्रेशन क्यों रुक गया?",
        "टेबल पर बटन का रंग नीला नहीं है",
    ),
    "vi": (
        "Nhật ký của máy chủ không được ghi vào đĩa",
        "Tại sao máy chủ không có nhật ký?",
        "Màu của nút này không được đổi khi bấm vào",
    ),
    "id": (
        "Migrasi yang baru tidak dijalankan di server dengan otomatis",
        "Kenapa migrasi gagal di server?",
        "Tombol yang biru tidak muncul di menu dengan benar",
    ),
}
ASSENT = """
    続けてください|はい、お願いします|ありがとうございます|继续|好的，谢谢|請繼續|계속해 주세요|네, 감사합니다
    ทำต่อเลยครับ|ขอบคุณค่ะ|Да, продолжай, пожалуйста|Так, дякую, продовжуй|Ja bitte, mach weiter|Vielen Dank!
    Sí, por favor|muchas gracias|continúa|continua|Oui, s’il te plaît|merci beaucoup|vas-y|sim, obrigado
    Sì, grazie mille|vai avanti|ga door|dank je wel|Tak, proszę|Evet lütfen, devam et|TEŞEKKÜR EDERİM
    نعم، من فضلك|شكرًا|हाँ, कृपया जारी रखें|Tiếp tục đi|cảm ơn bạn|ya, tolong lanjutkan|kiitos, jatka
"""


@pytest.mark.parametrize("language", SENTENCES)
def test_sentences_share_their_subject_and_not_their_grammar(language):
    memory, related, unrelated = SENTENCES[language]
    indexed = set(terms.of_text(memory, for_index=True))
    assert len(indexed.intersection(terms.of_text(unrelated))) >= 2
    assert indexed.intersection(telling_terms(unrelated)) == set()
    assert len(indexed.intersection(telling_terms(related))) >= 2


def test_a_query_finds_its_subject_and_not_its_grammar(repo):
    for memory, _, _ in SENTENCES.values():
        repo.remember(memory)
    for language in ("ja", "zh", "ko", "ru", "de", "fr", "tr", "ar", "hi"):
        memory, related, unrelated = SENTENCES[language]
        assert repo.served(related)[0] == memory
        assert repo.served(unrelated) == []


@pytest.mark.parametrize(("language", "query"), [("de", "nicht und"), ("ja", "ください"), ("ru", "это")])
def test_a_query_of_function_words_alone_is_searched_as_it_is(repo, language, query):
    repo.remember(SENTENCES[language][0])
    assert repo.served(query) == [SENTENCES[language][0]]


def test_assent_and_thanks_leave_nothing():
    said = ASSENT.strip().replace("\n", "|").split("|")
    assert {text: left for text in said if (left := telling_terms(text.strip()))} == {}


@pytest.mark.parametrize(
    "text",
    [
        "let the pod die, then tag the war in bin",
        "os sin net var state man",
        "add de, en and es locales",
        "ps aux shows proc ja",
        "I've put the DER file under an MIT licence",
        "ask José about os and net — “die” too",
        "ls -la bin",
    ],
)
def test_english_keeps_the_function_words_of_other_languages(text):
    assert telling_terms(text) == terms.of_text(text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Warum ist `die` nicht in bin/war?", "die bin war"),
        ("Warum wird die() nicht mit DER aufgerufen?", "die der aufgerufen"),
        ("Por que os.path não funciona com 'para'?", "os path funciona para"),
        ("Почему os и net не работают?", "os net работают"),
        ("podのvarを直してください", "pod var"),
        ("Bitte prüfe das: the worker will die in the war", "prüfe worker die war"),
        ("Por que os testes falham?\r\nTraceback:\r\n    import os\r\n", "testes falham traceback import os"),
        ("Warum geht das nicht?\n```\ndie unless man\n```", "die unless man"),
        ("Der Tag ist nicht da, der Tag!", "tag tag"),
        ("ファイルの書き込み", "ファ ァイ イル 書き き込"),
        ("用户请求的目的", "用户 户请 请求 目的"),
        ("경로 추가가 안 됩니다", "경로 추가"),
    ],
)
def test_code_names_and_content_words_stay_in_a_foreign_text(text, left):
    assert telling_terms(text) == left.split()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Wofür ist der Cache?", "cache"),
        ("Koennen wir das fuer den Cache machen?", "cache"),
        ("IST DAS NICHT FÜR DEN CACHE?", "cache"),
        ("tambien esta el cache aqui", "cache"),
        (unicodedata.normalize("NFD", "Où était le cache ?"), "cache"),
        ("Ещё нужно кэш, еще", "кэш"),
        ("Bu cache icin degil", "cache"),
    ],
)
def test_accents_and_case_do_not_matter(text, left):
    assert telling_terms(text) == [left]


def test_the_terms_are_those_of_the_text_in_their_order():
    odd = ["", "\udcff und", '"', "`und", "```", "ー", "ไทย한글かな字", "und " * 50, "ﬁn de la ﬁle", "İ ve و"]
    sentences = [text for texts in SENTENCES.values() for text in texts]
    for text in [*odd, *sentences, " ".join(odd + sentences), "".join(sentences)]:
        remaining = iter(terms.of_text(text))
        assert all(term in remaining for term in telling_terms(text)), text


def test_the_quick_reading_of_the_lists_agrees_with_the_package(monkeypatch):
    languages = [*function_words.SIGNS, "ar", "hi", "ja", "ko", "ru", "th", "uk", "zh"]
    assert set(languages) <= stopwordsiso.langs()
    quick = [lists.function_words(language) for language in languages]
    monkeypatch.setattr(lists, "_package_data", lambda: b"")
    slow = [lists.function_words.__wrapped__(language) for language in languages]
    assert [set(filter(str.isalpha, words)) for words in quick] == [
        set(filter(str.isalpha, words)) for words in slow
    ]


def test_english_loads_nothing_and_no_language_imports_the_package():
    program = """
import sys
from stilltrue.memory.function_words import telling_terms
before = set(sys.modules)
telling_terms("Why does the worker die?")
assert set(sys.modules) == before
assert telling_terms("Warum ist der Cache trotzdem leer?") == ["cache", "leer"]
assert "stopwordsiso" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
