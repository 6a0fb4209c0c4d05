"""Writes docs/api.md from the source's signatures, docstrings and field comments."""

import ast
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import galpi
import galpi.types

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
HEAD = """# API reference

Generated from the source. [Concepts](concepts.md) explains the terms. The `a`-prefixed form of a call is for
async callers, and takes the same arguments. A datetime must have a time zone. An `Id` is a `str`, an `int`
or a `UUID`, and is stored as its text.
"""
MAIN = ("Memory", "Conversation", "Turn", "User", "Context", "Trace", "Message", "Fact", "Policy")
ERRORS = [name for name in vars(galpi.errors) if name in galpi.__all__]
OTHERS = {
    "galpi.testing": ["FakeModel"],
    "galpi.integrations.langchain": ["GalpiMiddleware", "GalpiChatMessageHistory"],
    "galpi.integrations.langgraph": ["GalpiSaver", "GalpiStore"],
    "galpi.integrations.agents": ["GalpiSession"],
    "galpi.integrations.pydantic_ai": ["GalpiMemory"],
    "galpi.server.app": ["create_app"],
}
HANDED_OUT = {
    "Conversation",
    "Turn",
    "User",
    "Context",
    "Admin",
    "MemoryTools",
}  # callers do not construct these
INTERNAL = {"extra", "position", "nonce", "offset", "prefix", "opens_turn", "blocks", "stored"}


def is_public(name):
    return not name.startswith("_") and name not in INTERNAL


def described(name, text):
    assert text, f"{name} needs a docstring."
    return text


def signature(function):
    arguments = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args))
    arguments = re.sub(r"(?<=\S)=", " = ", arguments).replace("'", '"')
    returns = ast.unparse(function.returns).strip("'")
    return f"({arguments})" + ("" if returns == "None" else f" -> {returns}")


def fields(node, lines):
    """As they are written, with their comments."""
    found = [item for item in node.body if isinstance(item, ast.AnnAssign)]
    hidden = {item.lineno for item in found if not is_public(item.target.id)}
    span = range(found[0].lineno, found[-1].end_lineno + 1) if found else ()
    text = textwrap.dedent("".join(lines[number - 1] for number in span if number not in hidden))
    text = text.replace("field(default_factory=dict)", "{}").replace("field(default_factory=list)", "[]")
    text = re.sub(r"field\(default=(.*?), name=.*?\)", r"\1", text)
    return [f"```py\n{text}```"] if text else []


def members(owner, node):
    """Of a function's overloads, the last definition counts."""
    for name, function in {
        item.name: item for item in node.body if isinstance(item, ast.FunctionDef)
    }.items():
        if is_public(name) and not (name.startswith("a") and hasattr(owner, name[1:])):
            is_property = any("property" in ast.unparse(item) for item in function.decorator_list)
            shape = f": {ast.unparse(function.returns)}" if is_property else signature(function)
            twin = f", `a{name}`" if hasattr(owner, "a" + name) else ""
            text = " ".join(described(f"{node.name}.{name}", ast.get_docstring(function)).split())
            yield f"- **`{name}`**`{shape}`{twin}<br>\n  {text}"


def section(thing, *, whole=True):
    lines = inspect.getsourcelines(thing)[0]
    [node] = ast.parse("".join(lines)).body
    start = next((item for item in node.body if getattr(item, "name", "") == "__init__"), None)
    start = node if isinstance(node, ast.FunctionDef) else start
    parts = [f"### {node.name}"]
    if start and node.name not in HANDED_OUT:
        parts.append(f"`{node.name}{signature(start)}`")
    parts.append(described(node.name, ast.get_docstring(node)))
    if not start:
        parts += fields(node, lines)
    if whole and isinstance(node, ast.ClassDef):
        parts.append("\n".join(members(thing, node)))
    return "\n\n".join(filter(None, parts))


def errors():
    rows = ["### Errors", "", "| error | is a | meaning |", "|---|---|---|"]
    for kind in (getattr(galpi, name) for name in ERRORS):
        bases = ", ".join(f"`{base.__name__}`" for base in kind.__bases__)
        rows.append(f"| `{kind.__name__}` | {bases} | {kind.__doc__} |")
    return "\n".join(rows)


def reference():
    rest = [name for name in galpi.__all__ if name not in (*MAIN, *ERRORS, "FOREVER")]
    parts = [HEAD.rstrip(), "## galpi", *(section(getattr(galpi, name)) for name in (*MAIN, *rest)), errors()]
    parts += ["## galpi.types", galpi.types.__doc__]
    parts += [section(getattr(galpi.types, name)) for name in galpi.types.__all__]
    for module, names in OTHERS.items():  # their methods are a framework's
        parts += [f"## {module}", *(section(getattr(import_module(module), n), whole=False) for n in names)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
