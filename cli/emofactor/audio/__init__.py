"""From a file to the 16 kHz mono signal that every model hears."""

RATE = 16_000
MIN_SECONDS = 0.2
MAX_UTTERANCE_SECONDS = 600
MAX_RECORDING_HOURS = 24
MAX_CHANNELS = 32
SOURCE_RATES = (4_000, 384_000)
SUFFIXES = frozenset(
    [
        ".wav",
        ".wave",
        ".flac",
        ".mp3",
        ".ogg",
        ".oga",
        ".opus",
        ".sph",
        ".nist",
        ".au",
        ".aif",
        ".aiff",
        ".aifc",
        ".3gpp",
        ".mov",
        ".m4b",
        ".weba",
        ".gsm",
        ".caf",
        ".w64",
        ".rf64",
        ".m4a",
        ".mp4",
        ".aac",
        ".webm",
        ".mka",
        ".mkv",
        ".3gp",
        ".amr",
        ".wma",
    ]
)


class AudioError(Exception):
    """Why one recording cannot be used. The caller adds the file's name."""
