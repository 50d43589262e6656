"""Jinja2 for LaTeX: `<< value >>` is always escaped, and `<% ... %>` is a statement."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"†": r"$^\dagger$", "ε": r"$\varepsilon$", "Δ": r"$\Delta$", "μ": r"$\mu$"}
)


def escape(value: object) -> str:
    return str(value).translate(ESCAPES)


def render(template: str, **values: Any) -> str:
    environment = Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        "<#",
        "#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        finalize=escape,
        loader=PackageLoader("poseproof.report"),
    )
    return environment.get_template(template).render(values)
