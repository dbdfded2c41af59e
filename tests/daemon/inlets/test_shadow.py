from tests.support.mail import header, mail


def test_shadow_mode_adds_only_the_id_and_counts_disagreement(site, sink):
    site.set({"shadow": True, "thresholds.reject": 0.99}).train().start()
    flagged = "X-Spam-Flag: YES\r\nX-Spam-Status: Yes, score=9\r\n"
    sent = [mail("spam", 100), mail("spam", 101, flagged), mail("ham", 100, "X-Spam: Yes\r\n")]
    for number, raw in enumerate(sent, 1):
        assert site.send(raw)[0] == 250
        first_line, _, rest = sink.wait(number).content.partition(b"\r\n")
        assert first_line.startswith(b"X-Hamsift-Id: ")
        assert rest == raw
    pairs = [("spam", "ham"), ("spam", "spam"), ("ham", "spam"), ("ham", "ham")]
    counted = [site.metric("shadow_messages_total", ours=a, theirs=b) for a, b in pairs]
    assert counted == [1, 1, 1, 0]
    verdict_id = header(sink.wait(3).content, "X-Hamsift-Id")
    assert site.json("report", "--spam", verdict_id)["outcome"] == "learned"
