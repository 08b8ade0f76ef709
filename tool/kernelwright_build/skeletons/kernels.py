"""kernels.j2: any number of kernels, which the op's own plan launches."""

from ..declare.declaration import Declaration
from ..errors import AuthorError
from ._interface import Skeleton
from ._loops import REDUCE_HEADERS


def _check(op: Declaration) -> None:
    if not op.path.with_suffix(".plan.h").is_file():
        raise AuthorError(f"kernels.j2 needs {op.name}.plan.h to launch its kernels")


SKELETON = Skeleton(
    "kernels",
    _check,
    headers=(*REDUCE_HEADERS, "lib/wide.h"),
    heavy=True,
)
