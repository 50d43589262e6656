"""A hash of exactly the code that a job can reach, so that Snakemake sees edits to the library.

It follows names from one top-level definition to the next, across imports. Comments, docstrings and layout do not
count. A string that names a data file or folder beside its module brings that in too.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
ALWAYS = ""  # stands for the statements of a module that define no name
NEVER = ("__main__", "TYPE_CHECKING")  # conditions under which no job runs

Symbol = tuple[str, str]  # a module, and a name in it


@dataclass(frozen=True)
class Module:
    definitions: dict[str, list[ast.stmt]]
    imports: dict[str, Symbol]
    data: dict[str, Path]


@cache
def fingerprint(*roots: str, opaque: Collection[str] = ()) -> str:
    """`roots` are like "stages.train:run". Names in `opaque` are not followed."""
    pending = [(f"poseproof.{module}", name) for module, name in (root.split(":") for root in roots)]
    digests: dict[Symbol, str] = {}
    while pending:
        if (symbol := pending.pop()) not in digests and symbol[1] not in opaque:
            digests[symbol], uses = _describe(symbol)
            pending += uses
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]


@cache
def _describe(symbol: Symbol) -> tuple[str, list[Symbol]]:
    """A definition's own hash, and the definitions that it uses. Another package's is known only by its name."""
    if not (module := _module(symbol[0])):
        return "", []
    if symbol[1] in module.imports:
        return "", [module.imports[symbol[1]]]
    digest, uses = hashlib.sha256(), [(symbol[0], ALWAYS)]
    for statement in module.definitions.get(symbol[1], ()):
        for node in ast.walk(statement):
            match node:
                case ast.FunctionDef() | ast.ClassDef() if ast.get_docstring(node, clean=False) is not None:
                    node.body = node.body[1:]
                case ast.Attribute(ast.Name(name), attribute) if name in module.imports:
                    uses += [(inner, attribute)] if _module(inner := ".".join(module.imports[name])) else []
                case ast.Name(name) if name in module.definitions or name in module.imports:
                    uses.append((symbol[0], name))
                case ast.ImportFrom():
                    uses += [origin for _, origin in _imported(node)]
                case ast.Constant(str(text)) if text in module.data:
                    for file in _files(module.data[text]):
                        digest.update(file.name.encode() + file.read_bytes())
        digest.update(ast.unparse(statement).encode())
    return digest.hexdigest(), uses


@cache
def _module(name: str) -> Module | None:
    base = ROOT.joinpath(*name.split("."))
    path = next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)
    if not path or name.partition(".")[0] != "poseproof":
        return None
    definitions, imports = defaultdict(list), dict[str, Symbol]()
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imports |= _imported(statement)
        elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            for defined in _defined(statement) or [ALWAYS]:
                definitions[defined].append(statement)
    beside = (p for p in path.parent.iterdir() if p.suffix != ".py" and not (p / "__init__.py").exists())
    return Module(dict(definitions), imports, {p.name: p for p in beside})


def _imported(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Symbol]]:
    for alias in statement.names:
        origin = statement.module or "" if isinstance(statement, ast.ImportFrom) else alias.name
        yield alias.asname or alias.name, (origin, alias.name)


def _defined(statement: ast.stmt) -> Iterable[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.If) and any(word in ast.unparse(statement.test) for word in NEVER):
        return ["__main__"]
    targets: list[ast.expr] = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets += node.targets if isinstance(node, ast.Assign) else [node.target]
    return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}


def _files(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
