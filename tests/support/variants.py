"""Made-up campaigns: one text, sent again and again with small changes."""

import random
import string

from hamsift_filters import read_text

# Words are divided by spaces here, and joined without them in the scripts that have none.
TEXTS = {
    "english": "I made {number} dollars last week working from home, and you can too. "
    "Start today at {link} before the places run out",
    "short": "Claim your free {number} gift card now at {link} before the offer ends tonight",
    "russian": "Ваша посылка {number} задержана на складе, оплатите доставку по ссылке {link} "
    "до конца дня",
    "arabic": "مبروك لقد ربحت جائزة قيمتها {number} ريال اضغط على الرابط {link} "
    "لاستلام جائزتك اليوم",
    "chinese": "恭喜 您 获得 {number} 元 现金 红包 请 立即 点击 {link} "
    "填写 资料 领取 逾期 自动 作废 名额 有限",
    "thai": "ยินดี ด้วย คุณ ได้รับ เงิน รางวัล {number} บาท กรุณา กด {link} เพื่อ รับ สิทธิ์ ภายใน วันนี้ เท่านั้น",
}
UNSPACED = ("chinese", "thai")
EMOJI = "🎁🔥💰😀🚀✅"


def variants(name, count, seed=0, changed_words=2):
    """Texts with their authors. Each has its own number and link, and most a name or emoji."""
    chance, template = random.Random(f"{name} {seed}"), TEXTS[name]
    letters = [letter for letter in template.format(number="", link="") if letter.isalpha()]

    def word():
        return "".join(chance.choices(letters, k=2 if name == "chinese" else chance.randint(3, 7)))

    for serial in range(count):
        words = template.split()
        plain = [place for place, each in enumerate(words) if "{" not in each]
        for place in chance.sample(plain, chance.randint(0, changed_words)):
            words[place] = word()
        words = [word() + ","] * chance.randint(0, 1) + words
        words += chance.choices(EMOJI, k=chance.randint(0, 2))
        host = "".join(chance.choices(string.ascii_lowercase, k=8))
        link = chance.choice(["https://{}.example/{}", "{}.example", "www.{}.test/?r={}"])
        text = ("" if name in UNSPACED else " ").join(words)
        number = chance.randint(10, 99_999)
        yield text.format(number=number, link=link.format(host, number)), f"{name}{serial}"


def excerpts(name, count, **options):
    return [read_text(text, {"author": who}) for text, who in variants(name, count, **options)]
