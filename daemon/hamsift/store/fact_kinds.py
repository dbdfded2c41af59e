"""The kinds of fact in the table `facts`. All features share it, so their numbers are all here."""

from enum import IntEnum, unique


@unique
class FactKind(IntEnum):
    """A kind says what a fact is about. The numbers are stored."""

    LISTING = 1
    """The key is a scope and a pattern of senders."""
    WISH = 2
    """The key is a user, and one of `personal.subjects_of` or a copy."""
    HABITS = 3
    """The key is the server that checked the mail, and a sender's domain."""
    NAME = 4
    """The key is a display name."""
    CORRESPONDENT = 5
    """The key is a user, and an address that they wrote to. Any value lists its imports."""
    SENT = 6
    """The key is a user, an address that they wrote to, and a Message-ID. The value is as above."""
    CAMPAIGN = 7
    """The key is the number of the lesson that labelled a campaign."""
    CALIBRATION = 8
    """The one fact of this kind holds what the thresholds rest on."""
    VOICES = 9
    """The key is an address whose ham has come from several people. The fact has no value."""
    AUTHOR_LISTING = 20
    """The key is an author's."""
    RECORD = 21
    """The key is an author's. Only a repeat spammer or a member in good standing has this fact."""
    FOLDER_READ = 22
    """The key is a user's folder, and the value is when it was last read."""
    DIGEST_SECRET = 73
    """The one fact of this kind holds the secret that signs the digests."""
