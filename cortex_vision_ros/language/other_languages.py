"""Words of place, size and negation in other languages.

The model reads plain names in many languages, but no relation in any. The grammar is English, so a text with one of
these words is refused, rather than taken for a long name. A word that ends in * stands for all that begin so.
"""

import re
import unicodedata

_WORDS = {
    "German": "links rechts linke* rechte* neben hinter* hinten vor vorn* vorder* zwischen unter unten über oben auf"
    " im bei beim nicht kein* ohne außer nächst* näher* nahe weitest* entfernt* größ* grösst* groesst* naechst*"
    " kleinst* kleinere* höchst* längst* mitte mittler* oberst* unterst* innerhalb",
    "Dutch": "linker* rechter* naast achter* voorste tussen onder boven op bij niet geen zonder behalve dichtst*"
    " verste grootste grotere kleinste hoogste middelste",
    "French": "gauche droite côté cote pres derrière devant entre sous sur dans dessus dessous près proche loin"
    " éloigné* pas sans sauf moins milieu",
    "Spanish": "izquierd* derech* lado junto detrás delante frente enfrente debajo bajo encima sobre dentro cerca*"
    " lejos lejan* más menos sin excepto salvo mayor menor medio mas",
    "Portuguese": "esquerd* direit* atrás embaixo abaixo acima cima sob perto próxim* longe mais não nao sem exceto"
    " maior meio na",
    "Italian": "sinistra destra accanto vicin* lontan* piu dietro davanti tra fra sotto sopra sul sulla nel nella più"
    " meno non senza tranne mezzo",
    "Romanian": "stâng* dreapt* lângă spatele fața între deasupra nu fără",
    "Scandinavian": "vänster höger venstre højre høyre bredvid siden bakom bak bagved framför foran mellan mellem"
    " mellom på inte ikke utan uden uten störst* størst* minst* mindst* närmast* nærmest*",
    "Finnish": "vasem* oikea* vieressä takana edessä välissä päällä sisällä suurin pienin lähin",
    "Polish, Czech": "lew* praw* obok przed między pomiędzy pod nad za przy nie bez naj* vlevo vpravo nalevo napravo"
    " vedle mezi není nej*",
    "Hungarian": "balra jobbra mellett* mögött* előtt* között* alatt* felett* nem legnagyobb legkisebb legközelebb*",
    "Turkish": "solda* solun* soldaki sağ* yanın* arkas* önün* arasın* altın* üstün* üzerin* için* değil olmayan",
    "Indonesian": "kiri kanan sebelah samping belakang depan antara bawah atas dalam dekat bukan tidak paling"
    " terbesar terkecil terdekat",
    "Vietnamese": "bên phải cạnh sau trước giữa dưới trên không nhất gần",
    "Swahili": "kushoto kulia karibu nyuma mbele kati chini juu ndani",
    "Russian, Ukrainian": "слева справа лев* прав* рядом около возле у за позади сзади перед спереди между под над на"
    " в внутри не без кроме самы* сама* само* ближ* дальн* наи* най* ліворуч праворуч зліва біля поруч між під",
    "Greek": "αριστερ* δεξι* δίπλα πίσω μπροστά ανάμεσα κάτω πάνω μέσα κοντά δεν όχι χωρίς πιο μεγαλύτερ* μικρότερ*",
    "Arabic, Persian": "يسار اليسار يمين اليمين بجانب بجوار خلف وراء أمام بين تحت فوق على في داخل ليس غير أكبر الأكبر"
    " أصغر الأصغر أقرب الأقرب چپ راست کنار پشت جلوی زیر روی",
    "Hebrew": "שמאל* משמאל ימין מימין ליד מאחורי לפני בין מתחת מעל על בתוך לא הכי ביותר",
    "Hindi": "बाएं बाईं बायें दाएं दाईं दायें पास बगल पीछे सामने आगे बीच नीचे ऊपर पर में अंदर नहीं सबसे",
}
# These languages put no space round such a word.
_PARTS = {
    "Chinese, Japanese": "左 右 旁 边的 邊的 附近 后面 後 后的 前 中间 中間 之间 之間 間 上面 上的 下面 下的 里面"
    " 里的 裡 不是 不要 除了 以外 没有 最 隣 となり 横の そば 近く 近い 遠い 奥 の上 の下 の中 ない 一番 いちばん",
    "Korean": "왼 오른 옆 뒤 앞에 앞의 사이에 사이의 위에 위의 아래 밑 안에 안의 아닌 말고 가장 제일 근처",
    "Thai": "ซ้าย ขวา ข้าง หลัง ด้านหน้า ระหว่าง ใต้ บน ที่สุด ไม่ใช่ ใกล้",
}
# English words that begin as one of those stems does.
_ENGLISH = re.compile("prawns?|lewis|linked|minstrels?")
MIN_LETTERS_UNACCENTED = 5  # a shorter word with its accents left off is often another word


def _pattern(word: str) -> str:
    """With its accents, or as people type it without."""
    stem = word.rstrip("*")
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", stem))
    spellings = [stem, bare] if len(stem) >= MIN_LETTERS_UNACCENTED else [stem]
    return f"(?:{'|'.join(spellings)}){'.*' if word.endswith('*') else ''}"


_WORD = re.compile("|".join(_pattern(word) for words in _WORDS.values() for word in words.split()))
_PART = re.compile("|".join(part for parts in _PARTS.values() for part in parts.split()))
# These also stand in plain names, but not before an article: "tasse en verre", and "la taza en la caja".
_BEFORE_AN_ARTICLE = re.compile(r"(?:en|em|an|hos|ved|vid) (?:el|la|los|las|una?|uma?|der|dem|den)\b")


def begins_a_foreign_relation(text: str) -> bool:
    """Whether the first word of a lower-case text is such a word. In some scripts that word is the whole text."""
    word = text.partition(" ")[0]
    if _ENGLISH.fullmatch(word):
        return False
    return bool(_WORD.fullmatch(word) or _PART.search(word) or _BEFORE_AN_ARTICLE.match(text))
