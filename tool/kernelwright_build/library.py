"""Finds the ops under a folder. An op is the files that share its name."""

import importlib
import re
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

from jinja2 import nodes

from . import resources
from .backends import BACKENDS, Backend
from .declare.architectures import Architecture
from .declare.declaration import Declaration
from .declare.dtypes import DTYPES, Element
from .declare.names import check_names
from .declare.signature import MASK
from .errors import AuthorError
from .render.templating import find_template, parse, read_text, template_errors
from .skeletons import SKELETONS, Skeleton
from .skeletons.stencil.grid import further_sizes

_FAULT = re.compile(r'//.*|\{#[\s\S]*?#\}|(\bfault\s*\(\s*")')
_REFERENCE = re.compile(r"""\{%[-+]?\s*(?:extends|include|import|from)\s+["']([^"']+)""")


@dataclass(frozen=True)
class Implementation:
    """The template that serves an op on one backend."""

    template: Path
    skeleton: Skeleton | None  # None for native code that stands alone
    own_blocks: frozenset[str]  # nested in the author's blocks, they hide the skeleton's


@dataclass(frozen=True)
class Op:
    declaration: Declaration
    implementations: Mapping[str, Implementation]  # by backend
    plan: Path | None
    root: Path
    selected: tuple[Element, ...] = DTYPES  # the dtypes that this build is limited to
    tuning: Path | None = None  # where its table is, or would be

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def skeletons(self) -> list[Skeleton | None]:
        return [implementation.skeleton for implementation in self.implementations.values()]

    @property
    def in_place(self) -> bool:
        """Whether `out` may be an input's identical view."""
        return all(skeleton and skeleton.in_place for skeleton in self.skeletons)

    @property
    def out_may_be(self) -> list[str]:
        """The inputs of which that holds, by the skeleton or by the declaration."""
        inputs = [p.name for p in self.declaration.inputs if not p.written]
        return inputs if self.in_place else list(self.declaration.out_may_be)

    @cached_property
    def has_faults(self) -> bool:
        """Whether its own templates call `fault`, so that its kernels need the record."""
        paths = [implementation.template for implementation in self.implementations.values()]
        paths, folders = list(dict.fromkeys(paths)), (self.declaration.path.parent, self.root)
        for path in paths:
            text = read_text(path)
            if any(_FAULT.findall(text)):
                return True
            found = (folder / name for name in _REFERENCE.findall(text) for folder in folders)
            paths += [other for other in found if other.is_file() and other not in paths]
        return False

    @property
    def wraps(self) -> bool:
        """Whether the compiler must define the overflow of signed integers."""
        declared = self.declaration
        return not declared.moves_data and not all(d.is_float for d in declared.dtypes)

    @property
    def is_loop(self) -> bool:
        """Whether its work is in proportion to its largest array."""
        return all(s and s.is_loop for s in self.skeletons)

    @property
    def unfused(self) -> bool:
        """Whether the compiler must not fuse a multiplication with an addition."""
        return self.declaration.fidelity == "exact" or any(s and s.unfused for s in self.skeletons)

    @property
    def is_stencil(self) -> bool:
        return all(skeleton and skeleton.is_stencil for skeleton in self.skeletons)

    @property
    def staggered(self) -> dict[str, str]:
        """A stencil's further sizes, each with the first field's along the same axis."""
        return further_sizes(self.declaration) if self.is_stencil else {}

    @property
    def follows(self) -> list[str]:
        """The inputs whose memory order results may take: the first unbroadcast one decides."""
        order = self.declaration.order
        if order is None and any(skeleton and skeleton.keeps_order for skeleton in self.skeletons):
            return [parameter.name for parameter in self.declaration.inputs]
        return [] if order in (None, "C") else [str(order)]

    def launches_product(self, backend: str) -> bool:
        """Whether NAME.plan.h launches the product. If any backend is native, it serves that."""
        skeleton = self.implementations[backend].skeleton
        return bool(self.plan and all(self.skeletons) and skeleton and skeleton.yields_to_plan)

    def is_heavy(self, backend: Backend) -> bool:
        skeleton = self.implementations[backend.name].skeleton
        return bool(skeleton and skeleton.heavy)

    def architectures(self, backend: Backend) -> list[Architecture]:
        """Those to which it is limited on a backend; nothing if it is for them all."""
        return [a for a in self.declaration.architectures if a.backend == backend.name]

    def dtypes(self, backend: Backend) -> list[Element]:
        """What `T` may be on a backend; nothing where the op is absent."""
        fixed = {operand.pattern.element for operand in self.declaration.operands}
        lacks = {element.name for element in DTYPES if element not in backend.dtypes}
        if backend.name not in self.implementations or fixed & lacks:
            return []
        if self.declaration.converts and not self.choices(backend):
            return []
        return [e for e in self.declaration.dtypes if e in backend.dtypes and e in self.selected]

    def choices(self, backend: Backend) -> list[Element]:
        """What a DType parameter that is not T may be. A build leaves out what it does of T's."""
        declared = self.declaration
        left_out = {e for e in declared.dtypes if e not in self.selected}
        offered = [e for e in declared.choices if e in backend.dtypes]
        return [e for e in offered if e not in left_out] or offered


def template_folders(root: Path, folder: Path) -> list[Path]:
    """Where `extends`, `include` and `import` look, for a template in `folder`."""
    return [resources.TEMPLATES / "skeletons", folder, root, resources.TEMPLATES]


def load_ops(
    root: Path, names: Collection[str] = (), dtypes: Collection[Element] = DTYPES
) -> list[Op]:
    """The ops under `root`, by name: all of them, or those in `names`."""
    if not root.is_dir():
        raise AuthorError("there is no such folder of ops", root)
    root = root.absolute()  # a template is loaded by its whole path
    if found := re.search(r"[\0-\x1f\ud800-\udfff]", str(root)):
        raise AuthorError(f"the path of the ops cannot hold {found[0]!r}, as {str(root)!r} does")
    ops: dict[str, Op] = {}
    for path in _files(root, "*.py"):
        declaration = _load_declaration(path, root)
        if declaration.name in ops:
            first = ops[declaration.name].declaration
            message = f"{declaration.name} is also declared at {first.path}:{first.line}"
            raise AuthorError(message, path, declaration.line)
        ops[declaration.name] = _assemble(declaration, root)
    for path in _files(root, "*.j2") + _files(root, "*.plan.h"):
        name = path.name.split(".")[0]
        if not path.with_name(f"{name}.py").is_file():
            hint = "a file that ops only include or extend has a name that starts with _"
            raise AuthorError(f"there is no declaration {name}.py beside this; {hint}", path, 1)
    if not ops:
        raise AuthorError("there are no ops here; an op is NAME.py and NAME.j2", root)
    for declaration in (op.declaration for op in ops.values()):
        for name in declaration.backward.calls if declaration.backward else ():
            if name not in ops:
                message = f"the backward calls {name}, which is no op of this package"
                raise AuthorError(message, declaration.path, declaration.line)
    for name in names:
        if name not in ops:
            raise AuthorError(f"unknown op {name!r}; the ops are {', '.join(sorted(ops))}")
    return [replace(ops[name], selected=tuple(dtypes)) for name in sorted(set(names) or ops)]


def reload_op(path: Path, root: Path, dtypes: Collection[Element]) -> Op:
    """One op that `load_ops` has given in another process, by its declaration's path."""
    return replace(_assemble(_load_declaration(path, root), root), selected=tuple(dtypes))


def _files(root: Path, pattern: str) -> list[Path]:
    def is_private(path: Path) -> bool:
        return any(part.startswith(("_", ".")) for part in path.relative_to(root).parts)

    return [path for path in sorted(root.rglob(pattern)) if not is_private(path)]


@contextmanager
def _importing_from(*folders: Path) -> Iterator[None]:
    """Lets a declaration import its project's `_` modules, which no other project then sees."""
    names = {path.stem for folder in folders for path in folder.glob("_*.py")}
    hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    before = sys.path, sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [*map(str, folders), *sys.path], True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path, sys.dont_write_bytecode = before
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def _load_declaration(path: Path, root: Path) -> Declaration:
    # dataclasses looks a class's module up by name. An op's own name may be taken, as `copy` is.
    module = ModuleType(f"kernelwright_op_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        with _importing_from(path.parent, root):
            exec(compile(read_text(path), str(path), "exec"), module.__dict__)
    except AuthorError:
        raise
    except SyntaxError as error:
        raise AuthorError(error.msg, path, error.lineno) from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        message = f"{type(error).__name__}: {error}"
        raise AuthorError(message, path, lines[-1] if lines else 1) from None
    found = [v for v in vars(module).values() if isinstance(v, Declaration) and v.path == path]
    if not found:
        hint = "a module that declares nothing has a name that starts with _"
        raise AuthorError(f"there is no @op named {path.stem} here; {hint}", path, 1)
    for declaration in found:
        if declaration.name != path.stem:
            message = f"the op {declaration.name} belongs in {declaration.name}.py"
            raise AuthorError(message, path, declaration.line)
    return found[0]


def _assemble(declaration: Declaration, root: Path) -> Op:
    name, folder = declaration.name, declaration.path.parent
    portable, plan = folder / f"{name}.j2", folder / f"{name}.plan.h"
    native = {backend: folder / f"{name}.{backend}.j2" for backend in BACKENDS}
    for path in folder.glob(f"{name}.*.j2"):
        if path not in native.values():
            raise AuthorError(f"a native template is for one of {', '.join(BACKENDS)}", path, 1)
    templates = {b: path if path.is_file() else portable for b, path in native.items()}
    chains = {t: _chain_of(t, root) for t in set(templates.values()) if t.is_file()}
    skeletons = {t: SKELETONS[chain[-1].stem] if chain else None for t, chain in chains.items()}
    try:
        if not skeletons:
            raise AuthorError(f"{name} has no template; write {portable.name} beside this file")
        used = [skeleton for skeleton in skeletons.values() if skeleton]
        check_names(declaration, _reserved(used), _reserved([s for s in used if s.names_sizes]))
        for template, skeleton in skeletons.items():
            if skeleton:
                skeleton.check(declaration)
                if MASK in (a.pattern.element for a in declaration.inputs) and not skeleton.masks:
                    raise AuthorError(f"{MASK} is for the mask of attention.j2")
            elif template == portable:
                known = ", ".join(f"{known}.j2" for known in SKELETONS)
                raise AuthorError(f"a portable template extends one of {known}", template, 1)
            elif not plan.is_file():
                raise AuthorError(f"native code needs {plan.name} to launch it", template, 1)
    except AuthorError as mistake:
        raise mistake.at(declaration.path, declaration.line) from None
    implementations = {
        backend: Implementation(template, skeletons[template], _own_blocks(chains[template]))
        for backend, template in templates.items()
        if template in skeletons
    }
    own_plan, tuning = plan if plan.is_file() else None, folder / f"{name}.tuning"
    return Op(declaration, implementations, own_plan, root, tuning=tuning)


def _reserved(skeletons: list[Skeleton]) -> dict[str, str]:
    last_first = sorted(skeletons, key=lambda skeleton: skeleton.name, reverse=True)
    return {name: f"{s.name}.j2" for s in last_first for name in s.reserved}


def _chain_of(template: Path, root: Path) -> list[Path]:
    """A template and those that it extends, up to a skeleton; nothing if they end in none."""
    folders = template_folders(root, template.parent)
    seen = [template]
    while True:
        with template_errors(seen[-1]):
            tree = parse(seen[-1])
        extends = tree.find(nodes.Extends)
        if extends is None:
            return []
        parent = extends.template.value if isinstance(extends.template, nodes.Const) else ""
        found = find_template(folders, parent)
        if found and found.parent == folders[0] and found.stem in SKELETONS:
            _check_blocks([*seen, found])
            return [*seen, found]
        if not found or found in seen:
            known = ", ".join(f"{known}.j2" for known in SKELETONS)
            message = f"cannot extend {parent!r}; the skeletons are {known}"
            raise AuthorError(message, seen[-1], extends.lineno)
        seen.append(found)


def _own_blocks(chain: list[Path]) -> frozenset[str]:
    blocks = [block for template in chain[:-1] for block in parse(template).find_all(nodes.Block)]
    return frozenset(inner.name for block in blocks for inner in block.find_all(nodes.Block))


def _check_blocks(chain: list[Path]) -> None:
    """Jinja drops a block that no parent has, so a misspelt one would leave a default in force."""
    known: set[str] = set()
    for template in reversed(chain):
        tree = parse(template)
        for block in (node for node in tree.body if isinstance(node, nodes.Block)):
            if known and block.name not in known:
                message = f"there is no block {block.name!r}; there are {', '.join(sorted(known))}"
                raise AuthorError(message, template, block.lineno)
        known |= {block.name for block in tree.find_all(nodes.Block)}
