"""The colours of pages and pictures. Worse is orange and better is blue, which colour-blind readers can tell apart."""

_SURFACES = {
    "page": ("#f5f6f8", "#0f1218"),
    "card": ("#ffffff", "#181c25"),
    "rule": ("#e3e6eb", "#2b313d"),
    "text": ("#1a2029", "#e4e8ef"),
}
_TONES = {
    "dim": ("#636c7a", "#98a2b3"),
    "bad": ("#c2410c", "#ff9a57"),
    "good": ("#1560c9", "#6cb2ff"),
    "doubt": ("#8a6500", "#e3bd52"),
    "accent": ("#0d7f7a", "#43c9bf"),
    "violet": ("#7c4dcc", "#b99cff"),
    "sand": ("#96681c", "#d9b577"),
    "rose": ("#c5306f", "#ff8db8"),
    "lime": ("#4f7f10", "#a6d45c"),
}
_LIGHT_AND_DARK = _SURFACES | _TONES
LIGHT = {name: light for name, (light, _) in _LIGHT_AND_DARK.items()}
DARK = {name: dark for name, (_, dark) in _LIGHT_AND_DARK.items()}
OF_THE_PAGE = {name: f"var(--{name})" for name in _LIGHT_AND_DARK}
"""A chart in these follows its page from light to dark and on to paper, without being drawn again."""
FOR_STYLES = {"light": LIGHT, "dark": DARK, "tones": list(_TONES)}
"""What the templates make their style sheets from."""
