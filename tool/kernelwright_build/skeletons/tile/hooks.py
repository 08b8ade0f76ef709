"""What tile.j2 calls. The first two replace those of kernel.j2, which it includes."""

from jinja2 import pass_context
from jinja2.runtime import Context
from jinja2.utils import Namespace

from ...render.source_map import mistake_in
from ..kernel.calls import words_of
from .plan import TilePlan


@pass_context
def start_plan(context: Context) -> TilePlan:
    plan: TilePlan | None = context.get("kw_plan")
    arguments = context["op"], context["instance"], context["backend"], context["kw_notes"]
    plan = plan or TilePlan(*arguments)
    plan.overlaps = context["backend"].name == "cuda"
    return plan


def finish_plan(*blocks: object) -> str:
    return ""


@pass_context
def finish_tiles(context: Context, blocks: Namespace) -> str:
    for line in filter(words_of, f"{blocks.before}\n{blocks.after}".split("\n")):
        raise mistake_in("this is outside any {% call kernel(...) %}", line)
    start_plan(context).finish(blocks.functions)
    return ""


HOOKS = (start_plan, finish_plan, finish_tiles)
