"""The usual English names of emotions, and their other forms. Those of neutral include other languages."""

FORMS = {
    "angry": ("anger", "ang"),
    "bored": ("boredom",),
    "calm": (),
    "disgusted": ("disgust", "dis"),
    "fearful": ("fear", "fea", "afraid"),
    "happy": ("happiness", "hap", "joy"),
    "neutral": (
        *("neu", "neut", "neutr", "ntr", "neutrality", "no emotion", "neutral state", "normal"),
        *("neutre", "neutro", "neutra", "neutrale", "neutraal", "neutralny", "nötr", "netral"),
        *("нейтральный", "平静", "平常", "中立", "中性", "중립"),
    ),
    "sad": ("sadness",),
    "surprised": ("surprise",),
}
EMOTION_WORDS = {form: name for name, forms in FORMS.items() for form in (name, *forms)}


def usual_name(label: str) -> str:
    return EMOTION_WORDS.get(label, label)


def as_class(label: str, classes: list[str]) -> str:
    """The class that has this label or another form of it, such as `angry` for `anger`; else the label itself."""
    same = [name for name in classes if usual_name(name) == usual_name(label)]
    return label if label in classes or not same else same[0]
