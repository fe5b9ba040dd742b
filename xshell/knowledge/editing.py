"""Adding, replacing and removing statements. Each edit gives a new, checked knowledge base."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from xshell.errors import KnowledgeError, XshellError
from xshell.i18n import _
from xshell.knowledge.base import KnowledgeBase, concluded
from xshell.knowledge.grammar import parse
from xshell.knowledge.problems import identity, reads
from xshell.knowledge.reading import assemble, read
from xshell.knowledge.spelling import fold, unquoted
from xshell.knowledge.statements import (
    Example,
    Goal,
    Likelihood,
    Neuron,
    Note,
    Points,
    Remark,
    Rule,
    RuleChain,
    Score,
    Statement,
    Term,
    names_read,
    rows_of,
    with_rows,
)
from xshell.knowledge.writing import write_statement, write_statements
from xshell.text import did_you_mean

MAX_HINTED = 2000  # statements that are searched for a near match


def tell(kb: KnowledgeBase, text: str) -> tuple[KnowledgeBase, bool]:
    """The knowledge base with these statements, and whether one took the place of an older one."""
    statements, has_replaced = list(kb.statements), False
    keys = [*map(_key, statements)]
    for new in _parsed(text):
        if (key := _key(new)) and key in keys:
            place = keys.index(key)
            statements[place], has_replaced = _replacement(statements[place], new), True
        else:
            alike = [p for p, old in enumerate(statements) if _kind(old) == _kind(new)]
            at = alike[-1] + 1 if alike and not isinstance(new, Remark) else len(statements)
            added = [Remark(), new] if isinstance(new, Neuron | Score) or not alike else [new]
            statements[at:at], keys[at:at] = added, map(_key, added)
    return _checked(statements), has_replaced


def _kind(statement: Statement) -> type:
    return Rule if isinstance(statement, RuleChain) else type(statement)


def continued(kb: KnowledgeBase, before: KnowledgeBase, text: str) -> tuple[KnowledgeBase, int]:
    """With lines such as an `ELSE IF` added to a rule, and that rule's number.

    It is the rule that has changed since `before`, or else the last.
    """
    rules, unchanged = kb.numbered_rules, set(before.numbered_rules)
    if not rules:
        raise XshellError(_("Not changed: that line continues a rule, and there is none. Start with `IF`."))
    number = max((n for n, rule in enumerate(rules, 1) if rule not in unchanged), default=len(rules))
    old = rules[number - 1]
    return _substituted(kb, old, *_parsed(write_statements([old]) + text)), number


def _substituted(kb: KnowledgeBase, old: Statement, *new: Statement) -> KnowledgeBase:
    return _checked(kept for s in kb.statements for kept in (new if s is old else [s]))


def _replacement(old: Statement, new: Statement) -> Statement:
    return replace(new, comment=new.comment or old.comment, above=old.above)


def _key(statement: Statement) -> Hashable | None:
    """The key by which a new statement replaces an old one. It ignores a rule's strength."""
    match statement:
        case Rule(premise, consequents):
            return fold(write_statement(Rule(premise, tuple(c._replace(strength=None) for c in consequents))))
        case RuleChain(branches, is_required):
            return ("require", _key(branches[0])) if is_required else _key(branches[0])
        case Example(answers):
            return "example", frozenset((fold(name), *map(fold, words)) for name, words in answers)
        case Goal():
            return "goal"
    return identity(statement)


def reweigh(kb: KnowledgeBase, head: str, weight: str) -> KnowledgeBase:
    """With one line of the neuron or score `head` added or replaced."""
    [named] = _parsed(f"neuron {head}")
    old = next((s for s in kb.statements if identity(s) == identity(named)), None)
    if old is None:
        hint = did_you_mean(head, [*kb.neurons, *kb.scores])
        raise XshellError(f"There is no neuron or score {head}.{hint}")
    [block] = _parsed(f"{write_statement(old)}\n{weight}")
    [new] = rows_of(block)
    rows = [_replacement(row, new) if _condition(row) == _condition(new) else row for row in rows_of(old)]
    is_added = _condition(new) not in map(_condition, rows)
    return _substituted(kb, old, with_rows(old, [*rows, new] if is_added else rows))


def _condition(row: Statement) -> str:
    return fold(write_statement(row).partition(" ")[2])


def retract(kb: KnowledgeBase, text: str) -> KnowledgeBase:
    """Without a name, `rule N`, or the statement that is or starts with this text."""
    words = text.split()
    if name := {fold(name): name for name in kb.variables}.get(fold(unquoted(text))):
        return _without_name(kb, name)
    if len(words) == 2 and fold(words[0]) == "rule" and words[1].isdecimal():
        if not 1 <= int(words[1]) <= len(kb.numbered_rules):
            raise XshellError(f"There is no rule {words[1]}. `show` numbers them.")
        return _substituted(kb, kb.numbered_rules[int(words[1]) - 1])
    if fold(words[0]) == "else":
        return _without_branch(kb, text)
    if not (found := list(filter(_matcher(text), kb.statements))):
        hint = did_you_mean(text, [*kb.variables, *map(write_statement, kb.statements[:MAX_HINTED])])
        raise XshellError(f"Nothing matches {text}.{hint}")
    if len({_key(statement) or statement for statement in found}) > 1:
        raise XshellError(f"{len(found)} statements start that way. Type more of the one to remove.")
    return _substituted(kb, found[-1])


def _without_name(kb: KnowledgeBase, name: str) -> KnowledgeBase:
    rest = [kept for statement in kb.statements if (kept := _without(statement, name))]
    readers = [s for s in rest if name in reads(s) or (isinstance(s, RuleChain) and name in concluded(s))]
    if readers:
        heading = f"Not changed: {name} is still read. First remove or change:"
        raise XshellError("\n  ".join([heading, *map(write_statement, readers[:10])]))
    return _checked(rest)


def _without_branch(kb: KnowledgeBase, text: str) -> KnowledgeBase:
    matches = _matcher(text.strip()[len("else") :])
    found = [(chain, rule) for chain in kb.every(RuleChain) for rule in chain.branches[1:] if matches(rule)]
    if len(found) != 1:
        raise XshellError(f"{len(found) or 'No'} branches start that way. `show` lists them.")
    [(chain, branch)] = found
    return _substituted(kb, chain, with_rows(chain, (rule for rule in chain.branches if rule is not branch)))


def _matcher(text: str) -> Callable[[Statement], bool]:
    statements, problems, _ = parse(text)
    if len(statements) == 1 and not problems and (key := _key(statements[0])):
        return lambda statement: _key(statement) == key
    start = fold(text).split()
    return lambda statement: fold(write_statement(statement)).split()[: len(start)] == start


def _without(statement: Statement, name: str) -> Statement | None:
    """A statement less what defines, describes or weighs a name; None if nothing is left. Premises stay."""
    match statement:
        case Rule():
            return statement.concluding(c for c in statement.consequents if c.name != name)
        case RuleChain():  # a branch of several conclusions also decides which others fire
            return None if concluded(statement) == [name] else statement
        case Goal(names):
            names = tuple(goal for goal in names if goal != name)
            return replace(statement, names=names) if names else None
        case Example(answers, expected):
            answers = tuple(answer for answer in answers if answer[0] != name)
            expected = tuple(condition for condition in expected if name not in names_read(condition))
            return replace(statement, answers=answers, expected=expected) if expected else None
        case Term(_, condition) | Likelihood(_, condition) if condition and condition.name == name:
            return None
        case Points(_, premise) if {*names_read(premise)} == {name}:
            return None
    if getattr(statement, "name", None) == name:
        return None
    return with_rows(statement, filter(None, (_without(row, name) for row in rows_of(statement))))


def replaced(kb: KnowledgeBase, old: Sequence[Statement], new: Sequence[Statement]) -> KnowledgeBase:
    """With each old statement replaced by its counterpart among the new. The result is not checked."""
    successors = dict(zip(map(id, old), new, strict=True))  # by identity, as a rule may be there twice
    return KnowledgeBase(tuple(successors.get(id(statement), statement) for statement in kb.statements))


def swapped(kb: KnowledgeBase, old: Sequence[Statement], new: Sequence[Statement]) -> KnowledgeBase:
    """With all the new statements where the first of the old stood, or else at the end. Comments stay."""
    gone, statements, waiting = set(map(id, old)), list[Statement](), list(new)
    for statement in kb.statements:
        if id(statement) not in gone:
            statements.append(statement)
            continue
        statements += [*([Remark(comment=statement.comment)] if statement.comment else []), *waiting]
        waiting = []
    return assemble([*statements, *([Remark(), *waiting] if waiting else [])])


def struck_out(statement: Statement, fate: str) -> Remark:
    """A statement as a comment, so that training never loses what a person wrote."""
    return Remark(comment=f"# {fate}: {write_statement(statement)}  {statement.comment}".rstrip())


def without_stale_figures(old: KnowledgeBase, new: KnowledgeBase) -> KnowledgeBase:
    """Without the held-out figures that a change has outdated, even those that carry no fingerprint."""
    before = set(old.every(Note))

    def is_stale(note: Note) -> bool:
        name = note.name
        return note in before and not new.fits(note) and old.fingerprint(name) != new.fingerprint(name)

    kept = new.without(is_stale)
    return new if tuple(kept) == new.statements else _checked(kept)


def _parsed(text: str) -> list[Statement]:
    statements, problems, _ = parse(text)
    if problems:
        raise _refusal(KnowledgeError(problems))
    return statements


def _checked(statements: Iterable[Statement]) -> KnowledgeBase:
    """Read back from its text, so that its lines are those of the file that would be saved."""
    try:
        return read(write_statements(statements).lstrip("\n"))
    except KnowledgeError as error:
        raise _refusal(error) from error


def _refusal(error: KnowledgeError) -> XshellError:
    messages = dict.fromkeys(problem.message for problem in error.problems)
    return XshellError("\n".join(_("Not changed: {text}", text=message) for message in messages))
