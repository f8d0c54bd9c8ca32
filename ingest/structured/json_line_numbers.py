"""The lines of the items of a JSON document, found in one pass however the document is wrapped."""


class JsonPlaces:
    """Finds the lines of a JSON document's strings. Ask for them in the order in which it holds them."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0
        self._line = 1
        self._absent: set[str] = set()

    def next(self, string: str) -> int:
        """The line of the next key or value that is this string; the line last found if there is none."""
        quoted = '"{}"'.format(string.replace("\\", "\\\\").replace('"', '\\"'))
        found = -1 if quoted in self._absent else self._text.find(quoted, self._offset)
        if found < 0:
            self._absent.add(quoted)
        else:
            self._line += self._text.count("\n", self._offset, found)
            self._offset = found + 1
        return self._line
