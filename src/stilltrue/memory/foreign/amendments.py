"""Amends the stopwordsiso lists, which were made for news and prose, for talk about code."""

ADDED = {
    "ar": "نعم شكرا جزيلا تابع استمر أكمل فضلك رجاء حسنا يجب يتم لماذا كيف هل اجعل أريد",
    "bg": "моля благодаря продължи продължавай",
    "cs": "mockrát",
    "de": "wofür womit wozu worauf woran",
    "el": "ναι ευχαριστώ παρακαλώ συνέχισε πολύ είναι στο στη στην πρέπει",
    "es": "puedo podrías quiero necesito",
    "fa": "لطفا ممنون مرسی ادامه بده کن",
    "he": "תודה רבה בבקשה המשך תמשיך",
    "hi": """हाँ हां जी धन्यवाद शुक्रिया कृपया जारी रखो रखिए ठीक करो कीजिए दें क्यों क्या कैसे चाहिए जाता
        जाती जाते रही मुझे रखें""",
    "it": "mille",
    "ja": "場合 必要 了解 続行 承知 宜 下 御 願",
    "ko": """계속 진행 감사 고마워 고마워요 고맙습니다 부탁 부탁해 부탁해요 좋아요 전에 후에 안 않 수
        말고 마세요 주세요 줘 있습니다 있어요 있는 없습니다 없어요 없는 않습니다 않아요 않는 않고 않게
        않도록 이거 그거 너무""",
    "pt": "valeu pra preciso",
    "ru": "продолжай продолжайте продолжи продолжить давай давайте сделай сделайте ок ладно можешь большое",
    "th": "ครับ ค่ะ คะ นะ หน่อย ช่วย กรุณา โปรด ขอบคุณ ใช่ ทำ ทำต่อ ทำไม ดำเนินการ ไหม อย่า ห้าม ควร โอเค",
    "uk": """і й та не на у в з із зі до за по від для при під після перед що щоб це ці цю цього так ні
        чи чому як якщо або вже ще є був була було треба потрібно можна має дякую будь ласка продовжуй
        продовжуйте продовж далі зроби дуже""",
    "vi": "cảm cám ơn hãy tục lòng vui giúp không tiếp",
    "zh": """继续 谢谢 多谢 感谢 好的 麻烦 帮我 帮忙 一下 不要 需要 应该 必须 没有 没问题 不能 不会 已经
        现在 改成 改为 目前""",
}
"""These are words of assent, thanks and asking, and the common function words that a list lacks."""

KEPT = {
    "ar": "الوقت عدد اطار اعادة",
    "ca": "mode",
    "cs": "design email strana zprávy článek",
    "da": "tag store",
    "de": """tag tage tagen zeit jahr jahre jahren uhr ende teil recht rechte beispiel gross groß grosse
        große lang kurz offen morgen mittel ordnung neu neue neuen erste ersten null suche startseite""",
    "es": "estado estados tiempo valor trabajo cuenta modo uso total día días horas fin final general lugar",
    "fr": """valeur état droite début sujet retour mot nom stop unique uniques multiple multiples
        relative maximale minimale force mode parole personne personnes ouvert ouverte ouverts comparable
        font""",
    "id": "waktu hari masalah jumlah bulan tahun bagian akhir awal tempat kerja",
    "it": """stato state tempo nome gruppo ora ore giorno giorni anno titolo registrazione attesa lavoro
        fine caso modo paese città persone relativo""",
    "ko": "시간 시각 년 월",
    "nl": "alias",
    "no": "lang start",
    "pl": "pod",
    "pt": """sistema valor estado tempo número área caminho trabalho local nome tipo grupo dia hora horas
        ano mês nível posição ponto pontos máximo final forma logo zero ligado desligado iniciar inicio
        relação direita falta""",
    "ro": "data mod",
    "ru": """время времени день имя работа вид место дело стол город год года час минута часть конец
        начала машина система ответ вопрос окно слово голос право сила страна язык путь деньги книга
        комната улица найти получить ждать главный белый свет""",
    "th": "วัน เปิด ส่ง ผล รวม ราย จัด ตั้ง ส่วน แบบ",
    "tr": "bin kaynak iş",
    "vi": "số tên ngày tháng năm giờ bản cơ dữ bộ bài nền thanh",
    "zh": """本地 结果 开始 对比 替代 上下文 请求 申请 邀请 目的 存在 在线 个人 个数 了解 总和 被动 是非
        把手 成都 就绪 前后端 到期 过期 并发 合并 对象 对话 会话 给定 从库 主从 用户 项目 条目""",
}
"""These content words are in a list, or hold a character that is a function word by itself."""
