"""A lesson's Markdown as steps: the HTML of their words, and what they and their buttons set.

Raw HTML is off, so a lesson can show text and change the page's settings, and nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from hatline.errors import HatlineError, quoted
from hatline.present.explorer.settings import FIGURES, Settings, known, setting_in

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_FIGURE = re.compile(r"\{\{([^{}<>]*)\}\}(?![^<]*>)")  # outside a tag's attributes
_TICK = re.compile(r"\[([ xX])\]\s+")


@dataclass
class Step:
    title: str
    line: int  # in the file
    html: str = ""
    setup: Settings = field(default_factory=dict)
    buttons: list[Settings] = field(default_factory=list)


@dataclass(frozen=True)
class Lesson:
    name: str  # of the file, for messages
    title: str | None
    steps: list[Step]


def lesson_from(text: str, name: str) -> Lesson:
    """`#` is the title, and each `##` begins a step. Any words before that open the first."""
    title, opening, sections = None, list[Node](), list[tuple[Node, list[Node]]]()
    for node in Node(_MARKDOWN.parse(text)).children:
        if node.tag == "h1" and title is None:
            title = _plain(node)
        elif node.tag == "h1":
            with _at(name, _line_of(node)):
                raise ValueError('this is a second title. Begin a step with "##".')
        elif node.tag == "h2":
            sections.append((node, [] if sections else opening))
        else:
            (sections[-1][1] if sections else opening).append(node)
    if not sections:
        raise HatlineError(f'{name} has no steps. Begin each with a heading, as "## First step".')
    return Lesson(
        name, title, [_StepWriter(name, heading).step(body) for heading, body in sections]
    )


class _StepWriter:
    def __init__(self, name: str, heading: Node) -> None:
        self.name, self.heading = name, heading
        self.result = Step(_plain(heading), _line_of(heading))

    def step(self, nodes: Sequence[Node]) -> Step:
        pieces = [self._words(self.heading)]
        for before, node in zip([None, *nodes], nodes, strict=False):
            kind, _, label = node.info.strip().partition(" ") if node.type == "fence" else ("",) * 3
            with _at(self.name, _line_of(node)):
                if kind == "setup":
                    self._read(node, self.result.setup)
                elif kind == "button":
                    button = self._button(node, label.strip())
                    if pieces[-1].endswith("</button></div>"):  # neighbours share a row
                        pieces[-1] = pieces[-1].removesuffix("</div>") + f"{button}</div>"
                    else:
                        pieces.append(f'<div class="row">{button}</div>')
                elif kind == "recall":
                    pieces.append(self._recall(node, label.strip()))
                elif node.type == "paragraph" and node.children[0].content.startswith("```"):
                    raise ValueError("a block whose first line has backticks is fenced with ~~~.")
                elif _is_question(node):
                    if before is None or before.type != "paragraph":
                        raise ValueError("these answers have no question. Ask it just above them.")
                    pieces[-1] = self._question(before, node)
                else:
                    pieces.append(self._words(node))
        self.result.html = "\n".join(pieces)
        return self.result

    def _read(self, fence: Node, settings: Settings) -> Settings:
        for number, line in enumerate(fence.content.splitlines(), _line_of(fence) + 1):
            if line.strip():
                with _at(self.name, number):
                    name, value = setting_in(line)
                    if name in settings:
                        raise ValueError(f"{quoted(name)} is set twice. Keep one.")
                    settings[name] = value
        return settings

    def _button(self, fence: Node, label: str) -> str:
        settings, buttons = self._read(fence, {}), self.result.buttons
        if not (label and settings) or "chapter" in settings:
            raise ValueError(
                'a button needs its words, as "```button Go to the floor", and below them settings '
                'other than "chapter".'
            )
        buttons.append(settings)
        return f'<button type="button" data-button="{len(buttons) - 1}">{escape(label)}</button>'

    def _recall(self, fence: Node, prompt: str) -> str:
        if not prompt:
            raise ValueError('a card needs its prompt, as "```recall What is a residual?".')
        front, back = (Node(_MARKDOWN.parse(text)) for text in (prompt, fence.content))
        summary = self._html(front).removeprefix("<p>").removesuffix("</p>")
        return f'<details class="recall"><summary>{summary}</summary>{self._html(back)}</details>'

    def _question(self, question: Node, answers: Node) -> str:
        """Whatever is indented under an answer is the reply to it."""
        labels, group, has_right = [], f"question-{_line_of(answers)}", False
        for item in answers.children:
            (answer,), *rest = item.children[0].children, *item.children[1:]
            if not (tick := _TICK.match(words := self._html(answer))):
                raise ValueError('begin every answer with "- [ ]", or a right one with "- [x]".')
            is_right = tick[1] != " "
            has_right |= is_right
            replies = (self._html(n) for part in rest for n in part.walk() if n.type == "inline")
            reply = " ".join(["Right." if is_right else "Not quite.", *replies])
            labels.append(
                f'<label class="answer"><input type="radio" name="{group}">'
                f"<span>{words[tick.end() :]}</span><template>"
                f'<span class="{"correct" if is_right else ""}">{reply}</span></template></label>'
            )
        if not has_right:
            raise ValueError('no answer is marked right. Write "- [x]" before one.')
        return (
            f"<fieldset><legend>{self._html(question.children[0])}</legend>{''.join(labels)}"
            '<p class="feedback" role="status"></p></fieldset>'
        )

    def _words(self, node: Node) -> str:
        with _at(self.name, _line_of(node)):
            return self._html(node)

    def _html(self, node: Node) -> str:
        for part in node.walk(include_self=False):
            if part.type == "link":
                part.attrs.update(target="_blank", rel="noreferrer")
            elif part.type == "image" and not str(part.attrs["src"]).startswith("data:"):
                raise ValueError(
                    "the page loads nothing, so it cannot show this image. Link to it, or give it "
                    'as a "data:image/png;base64," address.'
                )
        html: str = _MARKDOWN.renderer.render(node.to_tokens(), _MARKDOWN.options, {})
        return _FIGURE.sub(_figure, html.strip())


def _figure(match: re.Match[str]) -> str:
    return f'<span data-figure="{known(" ".join(match[1].split()), FIGURES, "figure")}"></span>'


def _is_question(node: Node) -> bool:
    if node.type != "bullet_list":
        return False
    firsts = [item.children[0] if item.children else item for item in node.children]
    return all(first.type == "paragraph" for first in firsts) and any(
        _TICK.match(first.children[0].content) for first in firsts
    )


def _plain(heading: Node) -> str:
    return "".join(part.content for part in heading.walk() if part.type in ("text", "code_inline"))


def _line_of(node: Node) -> int:
    return (node.map or (0, 0))[0] + 1


@contextmanager
def _at(name: str, line: int) -> Iterator[None]:
    """Gives a fault its place in the file."""
    try:
        yield
    except HatlineError:
        raise
    except ValueError as fault:
        raise HatlineError(f"{name}, line {line}: {fault}") from None
