"""Adds the calls of skeletons/attention/plan.h to a plan, and names what they find."""

import re
from collections.abc import Sequence

from ...declare.parameters import Parameter
from ...render.source_map import mistakes_at
from ..kernel.calls import code_of, words_of
from ..tile.plan import Offer, TilePlan
from .blocks import Attention


def kw_view_arrays(own: Attention, plan: TilePlan) -> str:
    plan.extra = "AttentionSchedule"

    def number(block: str, otherwise: str) -> str:
        with mistakes_at(block):
            return plan.number(code_of(block).strip() or otherwise)

    views = own.q, own.k, own.v, own.result, own.log_sums
    for name, view in zip(own.operands, views, strict=False) if own.offsets else ():
        rank = len(plan.array(name).terms)
        plan.add_view(view, plan.array(name), rank + 1)
        plan.add_statement(f"const Buffer {view}_buffer = data_of({plan.argument(name)});")
        plan.add_statement(
            f"view_as_one_batch({_terms(plan, view)}, {_terms(plan, name)}, {rank});"
        )
    if own.softcap:
        plan.add_statement(f"check_softcap(call, {plan.argument(own.softcap.name)});")

    q, k = own.operands[:2]
    key_heads = number(own.key_heads, f"{q}.shape[1]" if own.locate else f"{k}.shape[1]")
    capacity = number(own.capacity, "-1" if own.locate else f"{k}.shape[{0 if own.offsets else 2}]")
    sight = key_heads, capacity, number(own.window, "0"), "kw_causal", _given(plan, own.lengths)
    arrays = ", ".join(_terms(plan, name) for name in views[:3])
    plan.add_statement(f"const bool kw_causal = {number(own.causal, '0')};", kw_causal="kw_causal")
    plan.add_statement(
        f"AttentionPlan kw_plan(call, launcher.layout().extra, {arrays}, {{{', '.join(sight)}}});",
        kw_keys="kw_plan.keys",
        kw_queries="kw_plan.queries()",
        kw_heads="kw_plan.heads()",
    )
    if own.mask:
        plan.add_view("kw_mask", plan.array(own.mask.name), 4, repeats_rows=True)
        given = plan.argument(own.mask.name)
        axes = enumerate(("kw_mask_batch", "kw_mask_heads", "kw_mask_rows", "kw_mask_keys"))
        plan.add_statement(f"Buffer kw_mask_buffer = data_of({given});")
        plan.add_statement(
            f"kw_plan.view_mask({_terms(plan, 'kw_mask')}, {given});",
            kw_copies_mask=f"kw_plan.copies_mask({given})",
            **{name: f"kw_plan.mask_size({axis})" for axis, name in axes},
        )
    packed = [own.q, own.result, own.log_sums, own.mask and "kw_mask"]
    text = "\n".join((own.functions, own.scale, own.score, own.first_key, own.end_key, own.locate))
    tells_heads_apart = re.search(r"\bat\b(?!\s*\.\s*(batch|key|key_head)\b)", code_of(text))
    if not (own.offsets or tells_heads_apart or words_of(text) & {*packed}):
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
        f"kw_plan.divide({{{tiling}}}, {_is_even(own)});",
        kw_blocks="kw_plan.blocks",
        kw_partials="kw_plan.partials",
        kw_columns="kw_plan.columns",
        kw_tile_rows=f"{schedule}.tile_rows.size",
        kw_checked_tiles=f"{schedule}.checks * {schedule}.whole",
        kw_cut_rows=f"({schedule}.tiles - {schedule}.whole) * {schedule}.tile_rows.size",
    )
    return ""


def _is_even(own: Attention) -> str:
    return "false" if own.is_ranged or own.offsets else "kw_plan.sees_all()"


def _checks(own: Attention, plan: TilePlan) -> str:
    """Sums of f16 cannot overflow, so only a hidden key or an odd scale needs a check."""
    if own.dtype.name != "f16" or own.score or (own.scale and not own.scale_parameter):
        return "true"
    reasons = [f"!{_is_even(own)}", _given(plan, own.mask), _given(plan, own.softcap)]
    if own.scale_parameter:
        given = plan.argument(own.scale_parameter.name)
        reasons.append(f"({given}.given && !({given}.real > 1e-19 && {given}.real < 1e19))")
    return " || ".join(reasons)


def _given(plan: TilePlan, parameter: Parameter | None) -> str:
    return f"{plan.argument(parameter.name)}.given" if parameter else "false"


def _terms(plan: TilePlan, array: str) -> str:
    return f"launcher.layout().terms + {plan.array(array).first_term}"


HOOKS = (kw_view_arrays, kw_use_aligned_mask, kw_divide)
