"""Adds the calls of skeletons/attention/plan.h to a plan, and names what they find."""

import re
from collections.abc import Sequence

from ...render.source_map import mistakes_at
from ..kernel.calls import code_of, words_of
from ..tile.plan import Offer, TilePlan
from .blocks import Attention


def kw_view_arrays(own: Attention, plan: TilePlan) -> str:
    plan.extra = "AttentionSchedule"
    with mistakes_at(own.causal):
        causal = plan.number(code_of(own.causal).strip() or "0")
    arrays = ", ".join(_terms(plan, name) for name in (own.q, own.k, own.v))
    plan.add_statement(f"const bool kw_causal = {causal};", kw_causal="kw_causal")
    plan.add_statement(
        f"AttentionPlan kw_plan(call, launcher.layout().extra, {arrays}, "
        f"{int(bool(own.locate))}, kw_causal);",
        kw_keys="kw_plan.keys",
        kw_queries="kw_plan.queries()",
        kw_heads="kw_plan.heads()",
    )
    if own.mask:
        plan.add_view("kw_mask", plan.array(own.mask), 4)
        given, keys = plan.argument(own.mask), plan.number(f"{own.k}.shape[2]")
        axes = enumerate(("kw_mask_batch", "kw_mask_heads", "kw_mask_rows"))
        plan.add_statement(f"Buffer kw_mask_buffer = data_of({given});")
        plan.add_statement(
            f"kw_plan.view_mask({_terms(plan, 'kw_mask')}, {given}, {keys});",
            kw_copies_mask=f"kw_plan.copies_mask({given})",
            **{name: f"kw_plan.mask_size({axis})" for axis, name in axes},
        )
    packed = [own.q, own.result, own.log_sums, own.mask and "kw_mask"]
    text = "\n".join((own.functions, own.scale, own.score, own.first_key, own.end_key))
    tells_heads_apart = re.search(r"\bat\b(?!\s*\.\s*(batch|key)\b)", code_of(text))
    if not (own.locate or tells_heads_apart or words_of(text) & {*packed}):
        terms = ", ".join(_terms(plan, name) for name in packed if name)
        plan.add_statement(f"kw_plan.pack_heads({{{terms}}});")
    return ""


def kw_use_aligned_mask(plan: TilePlan) -> str:
    plan.add_statement(f"kw_plan.use_copy_of_mask({_terms(plan, 'aligned_mask')});")
    plan.add_statement("kw_mask_buffer = aligned_mask_buffer;")
    return ""


def kw_divide(own: Attention, plan: TilePlan, variants: Sequence[Offer]) -> str:
    rows = []
    for variant in variants:
        tiles, constants = own.tiling(variant), variant.choice.constants
        columns = tiles.chunk * tiles.value_chunks
        rows.append((constants["BM"], constants["BN"], columns, tiles.chunk, variant.is_hopper))
    tiling = ", ".join(map(plan.by_variant, zip(*rows, strict=True)))
    schedule = "launcher.layout().extra"
    plan.add_statement(f"{schedule}.checks = {_checks(own, plan)};")
    plan.add_statement(
        f"kw_plan.divide({{{tiling}}}, {'false' if own.is_ranged else '!kw_causal'});",
        kw_blocks="kw_plan.blocks",
        kw_partials="kw_plan.partials",
        kw_columns="kw_plan.columns",
        kw_tile_rows=f"{schedule}.tile_rows.size",
        kw_checked_tiles=f"{schedule}.checks * {schedule}.whole",
        kw_cut_rows=f"({schedule}.tiles - {schedule}.whole) * {schedule}.tile_rows.size",
    )
    return ""


def _checks(own: Attention, plan: TilePlan) -> str:
    """Sums of f16 cannot overflow, so only a hidden key or an odd scale needs a check."""
    if own.dtype.name != "f16" or own.score or own.is_ranged:
        return "true"
    reasons = ["kw_causal"]
    if own.mask:
        reasons.append(f"{plan.argument(own.mask)}.given")
    if own.scale_parameter:
        given = plan.argument(own.scale_parameter.name)
        reasons.append(f"({given}.given && !({given}.real > 1e-19 && {given}.real < 1e19))")
    return "true" if own.scale and not own.scale_parameter else " || ".join(reasons)


def _terms(plan: TilePlan, array: str) -> str:
    return f"launcher.layout().terms + {plan.array(array).first_term}"


def kw_overlap(plan: TilePlan) -> str:
    plan.add_statement("call.overlap_next_launch();")
    return ""


HOOKS = (kw_overlap, kw_view_arrays, kw_use_aligned_mask, kw_divide)
