"""Where a user's code is, and a hash of it. Nothing of it is run here: the Snakefile reads this."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from poseproof.errors import PoseproofError, reading


def located(factory: str) -> tuple[Path, str]:
    """The folder to import from, and the module. A module is looked for in the working folder first."""
    source = factory.rpartition(":")[0]
    if not source.endswith(".py"):
        return Path.cwd(), source
    if not (file := Path(source).expanduser().absolute()).is_file():
        raise PoseproofError(f"{source} is not a file. Give its path from the folder where poseproof runs.")
    return file.parent, file.stem


@cache
def source_fingerprint(factory: str) -> str:
    """Of the module and all that it imports from its own folder or package. Comments and layout do not count."""
    folder, module = located(factory)
    top, installed = module.partition(".")[0], list[Path]()
    if not any(_files(folder, module)) and (spec := find_spec(top)):
        installed = [Path(place).parent for place in spec.submodule_search_locations or [spec.origin or ""]]
    pending, digests = [module], dict[Path, str]()
    while pending:
        name = pending.pop()
        for root in [folder, *installed * (name.partition(".")[0] == top)]:
            for file in set(_files(root, name)) - set(digests):
                with reading(file, "Python", "Correct it."):
                    tree = ast.parse(file.read_bytes())
                digests[file] = ast.unparse(tree)
                pending += _imported(tree, file.relative_to(root).parts[:-1])
    return hashlib.sha256(repr(sorted(digests.values())).encode()).hexdigest()[:16]


def _files(root: Path, module: str) -> Iterator[Path]:
    """What importing the module would run: its own file and its packages'."""
    for part in module.split("."):
        yield from (file for file in (root / f"{part}.py", root / part / "__init__.py") if file.is_file())
        root = root / part


def _imported(tree: ast.Module, package: tuple[str, ...]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names)
