"""Every tuned number of the weighted model.

tests/bench/parameters.py measures what each is worth, and docs/internals/models.md lists them.
of them changes what a stored increment adds, so they can move without a new feature version.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Parameters:
    """Evidence is on a scale where zero is neutral, and a clear case is beyond 0.3 or so."""

    # From a feature's counts to its pull.
    gram_smoothing: float = 0.15  # Lessons added to both counts of every n-gram.
    gram_balance: float = 0.88  # 1 compares the two sides' rates, and 0 their raw counts.
    gram_caution: float = 0.5  # How fast smoothing grows when one side has more lessons.
    gram_head_start: float = 1  # Lessons added to each side's total.
    word_smoothing: float = 0.12  # As gram_smoothing, for words.
    word_balance: float = 1.1  # As gram_balance, for words.
    word_caution: float = 1.4  # As gram_caution, for words.
    word_head_start: float = 0.33  # As gram_head_start, for words.
    site_share: float = 0.5  # A header feature in more of the junk than this is the site's own.
    site_head_start: float = 5  # Junk lessons imagined to lack it, so that a few prove nothing.

    # From pulls to evidence.
    strong_pull: float = 2.0  # A word counts only beyond this: seven times commoner on one side.
    weak_word: float = 0.03  # What every word adds to its section's size, to dilute the strong.
    neutral_grams: float = 100  # Imaginary n-grams with no pull in each section's average.
    neutral_facts: float = 10  # The same for the facts.
    neutral_words: float = 30  # The same for words.
    neutral_gram_section: float = 0.2  # An imaginary section with no pull; a full one weighs 1.
    neutral_word_section: float = 0.3  # The same for words.
    facts_weight: float = 0.5  # The facts' weight as a section.
    words_weight: float = 0.15  # The word table's weight, against 1 for the n-gram table.
    field_weight: float = 0.07  # The evidence from each unit of pull in a text's field.

    # The defence against padding.
    padding_gap: float = 0.19  # An end that is this much more like junk than the text is suspect.
    padding_weight: float = 1.5  # The evidence for junk from each unit beyond that gap.
    neutral_end_words: float = 15  # As neutral_words, for one end of the text.

    # From evidence to log-odds. Caution with few lessons is the threshold's job.
    log_odds_per_evidence: float = 22.0  # The scale of the score.
    half_ready_lessons: float = 3  # A side with about this many lessons gets half the confidence.
    own_lessons: float = 10  # Mail or texts stop borrowing at this many lessons on each side.
    rare_junk_lean: float = 0.45  # Where junk is rare, the lean of a short message toward ham.
    rare_junk_log_ratio: float = 2  # The log of ham lessons to junk at which that lean is full.

    # How much a lesson counts.
    surprise_steepness: float = 12.5  # How fast surprise falls as the evidence agrees with a label.
    surprise_offset: float = 0.75  # The log-odds of surprise when the evidence is neutral.
    surprise_word_share: float = 0.4  # Below 1, n-grams still learn what only the words got right.
    surprise_word_bonus: float = 2.0  # What full surprise adds to a word's count of 1.
    doubt_from: float = 0.22  # The evidence against a label at which it is half doubted.
    doubt_steepness: float = 14  # How fast doubt grows around that point.
    doubt_lessons: float = 8  # The lessons on each side at which doubt has half its strength.
    doubted_grams: float = 0.25  # The n-grams' share of a doubted lesson; it turns near copies.


TUNED = Parameters()
