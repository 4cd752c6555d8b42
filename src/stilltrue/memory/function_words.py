"""Leaves the function words of other languages out of a text's terms. English text loads nothing for it."""

from stilltrue.memory import terms

SIGNS = {
    "ca": "amb els aquest aquesta aixo perque gracies sisplau dels una les el la que",
    "cs": "jsem jsou neni prosim dekuji diky pokracuj aby jak kdyz ktery nebo ano tento tohle taky jen",
    "da": "ikke jeg hvorfor hvordan hvad skal tak fortsaet venligst denne hvis nej noget",
    "de": """der das und nicht ist ein eine einen einem einer dem fur fuer auf von zu zum zur ich wir sie
        sind wird werden bitte danke weiter weitermachen mach mache warum wie wenn oder aber auch noch
        kein keine kannst soll diese dieser dieses beim nach wo nein genau gerne passt vielen jetzt dass
        gibt""",
    "es": """el la los las una que por para pero como cuando donde esto esta este estos hay muy cual
        gracias continua continuar sigue adelante puedes haz porque tambien muchas""",
    "fi": "ei etta kiitos jatka kylla miksi miten tama ovat mutta kun voitko mika jos",
    "fr": """le la les une des est pas dans avec que qui sur cette ces je nous vous pourquoi merci oui
        peux faut sont mais quand vas continuer continuez poursuis stp svp plait ceci fais quel quelle""",
    "hr": "nije sto kako molim hvala nastavi zasto ovo koji ali treba",
    "hu": "egy nem hogy kerlek koszonom koszi folytasd igen miert hogyan vagy ezt kell csak nincs",
    "id": """yang tidak untuk dengan dari itu tolong lanjutkan lanjut terima kasih makasih silakan saya
        kenapa mengapa bagaimana bisa sudah harus pada akan jangan apa iya dan saat""",
    "it": """il la gli che della delle degli nel nella una questo questa sono perche grazie continua
        procedi favore puoi anche quando dei sul sulla alla avanti le""",
    "nl": """het een niet zijn voor wordt worden naar deze waarom hoe graag bedankt dankjewel alsjeblieft
        verder doorgaan ik je kun moet ook geen bij maak nee""",
    "no": "ikke jeg hvorfor hvordan hva skal takk fortsett vennligst denne hvis nei noe",
    "pl": """nie sie jak czy dla przez oraz prosze dziekuje dzieki kontynuuj dalej tak dlaczego zeby
        ktory tego przy mozesz jako tylko""",
    "pt": """nao uma que para por pelo pela isso esta este essa esse voce obrigado obrigada continua
        continuar prossiga quando como mas sao ao muito tambem onde""",
    "ro": "pentru este sunt rog multumesc mersi continua acest aceasta cand dupa unde",
    "sk": "nie prosim dakujem pokracuj aby ako preco ktory alebo ano tento",
    "sv": "och inte att jag varfor hur ska fortsatt snalla ett denna nej nar fran",
    "tr": "bir ve bu icin ile degil lutfen tesekkurler tesekkur ederim devam evet neden nasil tamam olarak",
    "vi": "khong cua duoc nay cho voi khi tiep tuc vui giup hay nhung tai sao vang",
}
"""These words show which language a clause is in. They are written without accents, and none is English."""
HINTS = {
    "ca": "de en per es un al",
    "cs": "na se je ve ze pro od po si proc",
    "da": "er en af med den der som et og det til ja",
    "de": "die den im mit es du des bei aus um vor mal dank ja",
    "es": "de en un es se con al lo su si y favor vale del",
    "fi": "se sen vain ja ole",
    "fr": "de du un et en il ce ne au tu te se pour par si qu ca aux",
    "hr": "je se na za da od su li",
    "hu": "es meg el ez van ha az",
    "id": "di ke ini ya ada",
    "it": "di un per non con da si lo ma ci al del",
    "nl": "de van en te op met dat dit die er ga door om dank ja",
    "no": "er en av med den som et og det til ja",
    "pl": "na jest po od za ale ten co ze",
    "pt": "de da os um em com na se dos das sim favor pode nas",
    "ro": "de la si cu pe un din ce se te da sa nu cum",
    "sk": "na sa je vo pre od po si",
    "sv": "en av med den som om ar till tack det ja",
    "tr": "da de mi ne et ama",
    "vi": "cam ban toi cac la di thi va on",
}
"""These words turn up in English and in code too, so it takes two of them to show a language."""
_ANY_SIGN = frozenset(" ".join(SIGNS.values()).split())
_ANY_HINT = frozenset(" ".join(HINTS.values()).split())


def telling_terms(text: str) -> list[str]:
    """Return a text's terms, in order and with repeats, without the function words of its languages."""
    found = terms.of_text(text)
    if "".join(found).isascii() and _ANY_SIGN.isdisjoint(found) and not _has_two_hints(found):
        return found
    from stilltrue.memory import foreign

    return foreign.telling_terms(text, SIGNS, HINTS)


def query_terms(query: str) -> list[str]:
    """Return the terms to search for when someone asks. A query of function words alone keeps them."""
    return telling_terms(query) or terms.of_text(query)


def _has_two_hints(found: list[str]) -> bool:
    hints = _ANY_HINT.intersection(found)
    return len(hints) > 1 and any(len(hints.intersection(own.split())) > 1 for own in HINTS.values())
