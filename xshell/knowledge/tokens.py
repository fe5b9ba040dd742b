"""One line of the language as tokens, and a cursor over them.

Keywords are recognised only where the grammar expects one, so a new keyword never breaks a file.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import TypeVar

from xshell.i18n import N_, _, translated
from xshell.knowledge.french import AFTER_NAME, FRENCH, OPENINGS
from xshell.knowledge.spelling import NUMBER, fold, is_plain, quoted, unquoted
from xshell.text import did_you_mean

MAX_DIGITS = 60
MAX_EXPONENT = 100
MAX_BRACKET_DEPTH = 50

_TOKEN = re.compile(r'#.*|"(?:[^"\\]|\\.)*"|[<>]=?|[(),="*]|[^\s(),=<>"#*]+')
_RESERVED = frozenset(["and", "or", "not", "then", "if", "is"])  # never a name without quotes
_CURLY_QUOTES = "“”„«'‘’"

T = TypeVar("T")


class ParseError(Exception):
    """A line that breaks the grammar."""


def check_depth(depth: int) -> None:
    if depth > MAX_BRACKET_DEPTH:
        raise ParseError(f"brackets are nested past the limit of {MAX_BRACKET_DEPTH}.")


class Tokens:
    def __init__(self, line: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(line)
        self.comment = self.tokens.pop().rstrip() if self.tokens and self.tokens[-1][0] == "#" else ""
        self.place = 0
        self.is_continued = False
        self.is_french = False  # whether a French keyword has been read

    @classmethod
    def of_line(cls, line: str) -> "Tokens":
        """The tokens of a whole line, with a French first word put into English."""
        tokens = cls(line)
        if english := OPENINGS.get(tokens.peek()):
            is_branch = english == "otherwise" and tokens.peek(1) == "si"
            tokens.tokens[0], tokens.is_french = "else" if is_branch else english, True
        return tokens

    def peek(self, ahead: int = 0) -> str:
        """The coming token in lower case, with its quotes if it has any; empty at the end."""
        place = self.place + ahead
        return self.tokens[place].lower().replace("n’est", "n'est") if place < len(self.tokens) else ""

    def take(self) -> str:
        self.place += 1
        return self.tokens[self.place - 1]

    def accept(self, *words: str) -> bool:
        """Pass over these words if they come next, in English or in French."""
        if self.peek() == words[0] and self._skip(words):
            return True
        return self.peek() == FRENCH.get(words[0]) and self.accept_french(*(FRENCH.get(w, w) for w in words))

    def accept_french(self, *words: str) -> bool:
        is_found = self._skip(words)
        self.is_french |= is_found
        return is_found

    def _skip(self, words: tuple[str, ...]) -> bool:
        is_found = all(self.peek(ahead) == word for ahead, word in enumerate(words))
        self.place += len(words) if is_found else 0
        return is_found

    def expect(self, *choices: str) -> str:
        for choice in map(str.lower, choices):
            if self.accept(choice):
                return choice
        raise self.unexpected((" " + _("or") + " ").join(f"`{choice}`" for choice in choices), *choices)

    def finish(self, *could_follow: str) -> None:
        if self.peek():
            raise self.unexpected(_("the end of the line"), *could_follow)

    def unexpected(self, wanted: str, *keywords: str) -> ParseError:
        """The error for finding something other than what is `wanted`, which may be one of the keywords."""
        wanted = translated(wanted)
        if not self.peek():
            return ParseError(_("the line ends where {wanted} should follow.", wanted=wanted))
        if (found := self.tokens[self.place]) == '"':
            return ParseError(_("a double quote is never closed."))
        message = N_("expected {wanted}, but found `{found}`.{hint}")
        return ParseError(_(message, wanted=wanted, found=found[:60], hint=self._hint(found, keywords)))

    def _hint(self, found: str, keywords: tuple[str, ...]) -> str:
        if found[0] in _CURLY_QUOTES:
            return _(' Text goes in straight double quotes: "…".')
        if found == "," and self.peek(1)[:1].isdigit() and self.peek(-1)[-1:].isdigit():
            return _(" Numbers take a point, not a comma.")
        if found in ("=", "!", "≥", "≤", "≠"):
            return _(" Write `is` or `is not` for a value; compare a number with =, >, >=, < or <=.")
        if found in ("+", "-", "*", "/", "^") and self._is_after("if"):
            return _(" Give a formula a name with `let`, and compare that.")
        if found in ("&", "&&", "|", "||"):
            return _(" Write AND or OR.")
        if self._is_after("then") and self.at_number():
            return _(" A rule's strength goes in brackets: ({found}).", found=found)
        hint = did_you_mean(found, (word for word in keywords if word.lower() != found.lower()))
        if not hint and self._is_after("of") and found[0] not in "(),":
            return _(" Commas go between values, and double quotes around one with a space.")
        return hint

    def _is_after(self, keyword: str) -> bool:
        return keyword in map(str.lower, self.tokens[: self.place])

    def at_text(self) -> bool:
        return len(self.peek()) > 1 and self.peek()[0] == '"'

    def at_number(self) -> bool:
        return NUMBER.fullmatch(self.peek()) is not None

    def text(self) -> str:
        if not self.at_text():
            raise self.unexpected(_("a text in double quotes"))
        return unquoted(self.take())

    def word(self, wanted: str = N_("a name")) -> str:
        if self.at_text():
            if not (word := self.text()).strip():
                raise ParseError(_("{wanted} cannot be empty.", wanted=translated(wanted)))
            return word
        if not self.peek() or self.peek()[0] in '(),=<>"*' + _CURLY_QUOTES:
            raise self.unexpected(wanted)
        word = self.take()
        if fold(word) in _RESERVED:
            message = N_("expected {wanted}, but found the keyword `{word}`. As a name it needs quotes.")
            raise ParseError(_(message, wanted=translated(wanted), word=word))
        if not is_plain(word) and not NUMBER.fullmatch(word):
            word = word[:60]
            raise ParseError(_("`{word}` needs double quotes: {mended}.", word=word, mended=quoted(word)))
        return word

    def value(self) -> str:
        return self.word(N_("a value"))

    def number(self) -> Decimal:
        if not self.at_number():
            raise self.unexpected(_("a number"))
        token = self.take()
        number = Decimal(token.replace("−", "-"))
        if len(token) > MAX_DIGITS or abs(number.adjusted()) > MAX_EXPONENT:
            raise ParseError(
                f"`{token[:20]}` is past the limits of a number: {MAX_DIGITS} characters, "
                f"and a size from 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}."
            )
        return number

    def count(self) -> int:
        if not (self.peek().isascii() and self.peek().isdigit()):
            raise self.unexpected(_("a whole number"))
        return int(self.number())

    def several(self, read: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        items = [read()]
        while self.accept(separator):
            items.append(read())
        return tuple(items)

    def bracketed(self, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.several(read)
        self.expect(")", ",")
        return items

    def values(self) -> tuple[str, ...]:
        """Values with commas between them, in brackets or not."""
        return self.bracketed(self.value) if self.peek() == "(" else self.several(self.value)

    def negation(self) -> bool:
        """Whether an odd number of NOTs comes next."""
        negated = False
        while self.accept("not") or (self.peek() == "non" and self._negates() and self.accept_french("non")):
            negated = not negated
        return negated

    def _negates(self) -> bool:
        """Whether the coming `non` is the French NOT, rather than a name."""
        after = self.peek(1)
        if after == "(":
            return not (NUMBER.fullmatch(self.peek(2)) and self.peek(3) == ")")
        return after[:1] not in "),=<>" and after not in AFTER_NAME

    def verb(self) -> bool | None:
        """Pass over `is` or `is not`, and say whether it negates; None if neither comes next."""
        if self.accept_french("n'est", "pas"):
            return True
        return self.negation() if self.accept("is") else None

    def extend(self, more: "Tokens") -> None:
        """Append a continuation line."""
        self.tokens += more.tokens
        self.comment = "  ".join(filter(None, [self.comment, more.comment]))
        self.is_continued = True
        self.is_french |= more.is_french
