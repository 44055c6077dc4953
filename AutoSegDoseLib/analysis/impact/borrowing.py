"""Which contours the test's plan takes from the reference, so that the plans differ in no more
than the test's own contours.

A tumour is drawn by the clinic, whoever draws the organs. Nor can a model be blamed for an organ
that it was never taught.
"""

from collections.abc import Collection
from dataclasses import replace

from ...core.anatomy.names import Names, first_word
from ...core.anatomy.organs import EXTERNAL, organ_named
from ...core.errors import Code, InputError
from ...planning.protocol import Protocol
from ..planning.organs import Matched, targets_in


def lendable(
    reference: Matched, protocol: Protocol, names: Names, drawn_by_model: Collection[str] | None
) -> list[str]:
    """What a test may lack. `drawn_by_model` has the organs that its model knows, if it has one."""

    def is_known(organ: str) -> bool:
        forms = [organ, *protocol.stand_ins.get(organ, []), *names.parts(organ)]
        return drawn_by_model is None or any(names.find(f, list(drawn_by_model)) for f in forms)

    deciding = targets_in(reference.organs, protocol).values()
    return [
        organ
        for organ in dict.fromkeys([*reference.organs, *protocol.sources])
        if organ in (*protocol.optional, *protocol.targets)
        or (organ in protocol.sources and organ not in deciding)
        or organ_named(organ, names).is_target
        or not is_known(organ)
    ]


def planned_on(contours: Matched, protocol: Protocol) -> list[str]:
    """The contours that shape a plan, with those that a derived organ to spare is made from."""
    shaping = [*targets_in(contours.organs, protocol).values(), *protocol.spared]
    formulas = " ".join(protocol.formulas.get(name, "") for name in protocol.spared)
    if formulas.strip():
        named = (*protocol.nameable, EXTERNAL)
        every_formula = " ".join(protocol.formulas.values()).casefold()
        shaping += [n for n in contours.organs if n not in named or n.casefold() in every_formula]
    return [name for name in dict.fromkeys(shaping) if name in contours.organs]


def completed(test: Matched, reference: Matched, protocol: Protocol, lent: list[str]) -> Matched:
    """The test, with what it lacks of `lent`, and without organs that the reference lacks."""
    organs, unused = dict(test.organs), list(test.unused)
    for name in protocol.spared:
        if name not in reference.organs and name not in protocol.formulas:
            organs.pop(name, None)
    for ptv, target in protocol.targets.items():
        # A drawn PTV beside one that is made by a margin would show the margins, not the contours.
        is_unlike = ptv in organs and ptv not in (*reference.organs, *test.by_hand)
        if is_unlike and target.target in organs:
            del organs[ptv]
            unused.append(test.real_names[ptv])
    covered = [each.target for ptv, each in protocol.targets.items() if ptv in organs]
    own_operands = {first_word(name) for name in organs if name not in protocol.nameable}
    borrowed = [
        name
        for name in planned_on(reference, protocol)
        if name in lent
        and name not in (*organs, *covered)
        and (name in protocol.nameable or first_word(name) not in own_operands)
    ]
    whole = replace(
        test,
        organs=organs | {n: reference.organs[n] for n in borrowed},
        borrowed=borrowed,
        unused=unused,
    )
    if set(planned_on(whole, protocol)) <= set(borrowed):
        raise InputError(
            f"It holds none of {', '.join(planned_on(reference, protocol))}, so both plans would "
            "be the same. Name its ROIs with `test_rois`.",
            code=Code.NO_TARGET,
        )
    return whole
