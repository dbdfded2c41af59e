"""Made-up mail, in any quantity."""

import random
import re
from email.message import EmailMessage
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "samples"

VOCABULARY = {
    "spam": "cheap pills winner prize casino bonus loan offer free click claim lottery discount "
    "pharmacy jackpot guaranteed urgent million bitcoin unlock exclusive cash",
    "ham": "meeting agenda patch review thursday minutes budget draft lunch build release notes "
    "schedule kernel question thanks project report branch invoice weekend garden",
    "phishing": "verify account password suspended login confirm identity security mailbox "
    "expire credentials reactivate unusual signin locked",
}
WORDS = {label: words.split() for label, words in VOCABULARY.items()}


def text(label, seed, words=40):
    return " ".join(random.Random(f"{label}{seed}").choices(WORDS[label], k=words))


def mail(label, seed, extra_headers="", body=None):
    return (
        f"{extra_headers}"
        f"From: {WORDS[label][seed % 7]}@{label}.example\r\n"
        "To: user@site.test\r\n"
        f"Subject: {text(label, -seed - 1, 4)}\r\n"
        f"Message-ID: <{label}.{seed}@{label}.example>\r\n"
        "\r\n"
        f"{body or text(label, seed)}\r\n"
    ).encode()


def write_mailbox(folder, label, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{seed:05}.eml").write_bytes(mail(label, seed))
    return folder


def forward(to, *originals, sender="user@site.test", subtype="mixed"):
    """A report with the originals attached, byte for byte."""
    part_type = b"" if subtype == "digest" else b"Content-Type: message/rfc822\r\n"
    parts = b"".join(b"--cut\r\n" + part_type + b"\r\n" + raw + b"\r\n" for raw in originals)
    head = (
        f"From: {sender}\r\nTo: {to}\r\nSubject: Fwd: wrong\r\nMIME-Version: 1.0\r\n"
        f"Content-Type: multipart/{subtype}; boundary=cut\r\n\r\n"
        "--cut\r\nContent-Type: text/plain\r\n\r\nwrapperword wrapperword\r\n"
    )
    return head.encode() + parts + b"--cut--\r\n"


def inline_forward(to, quoted):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "user@site.test", to, "Fwd: wrong"
    lines = "".join(f"> {line}\n" for line in quoted.decode().splitlines())
    message.set_content(f"wrapperword\n\n{lines}", cte="quoted-printable")
    return message.as_bytes().replace(b"\n", b"\r\n")


def header(raw, name):
    head = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[0]
    found = re.search(rb"(?im)^%b: *(.*?)\r?$" % name.encode(), head)
    return found[1].decode() if found else None


def untagged(raw):
    return re.sub(rb"\A((X-Spam-Flag|X-Spam-Status|X-(Spam-)?Hamsift-[\w-]+): .*\n)+", b"", raw)


def muddled(label, seed):
    """A short text that borrows the other label's words, so that any filter makes mistakes."""
    other = "ham" if label == "spam" else "spam"
    borrowed = random.Random(f"muddle {label}{seed}").choice([0, 0, 1, 1, 2, 2, 3, 3, 4, 5])
    return f"{text(label, seed, 4)} {text(other, seed, borrowed)}"


def write_texts(folder, label, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{seed:05}").write_text(muddled(label, seed))
    return folder
