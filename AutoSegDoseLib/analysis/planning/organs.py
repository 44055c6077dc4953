"""Which ROI, or which expression of ROIs, stands for each organ of a protocol."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from ...core.anatomy.expressions import looks_derived, parse, real_name, rois_in
from ...core.anatomy.names import Names, first_word, only_one
from ...core.anatomy.organs import EXTERNAL, default_colour, organ_named
from ...core.derived import derive
from ...core.errors import Code, InputError
from ...core.options import NamePairs
from ...core.structure import Structure, StructureSet
from ...planning.planned import Organs
from ...planning.protocol import Protocol
from ..geometry.pairing import (
    PatternSet,
    find_reference,
    find_roi,
    only,
    passed_over,
    reference_set,
)
from ..site import Site


@dataclass(frozen=True, kw_only=True)
class Contoured:
    """One set of contours, and the rule by which its ROIs are found."""

    drawn: StructureSet
    names: Names
    is_test: bool = False

    @property
    def option(self) -> str:
        """The one that names its ROIs by hand."""
        return "`test_rois`" if self.is_test else "`rois`"

    def roi_named(self, wanted: str) -> str | None:
        """The real name."""
        if looks_derived(wanted):
            return real_name(wanted, self.drawn.names, self.names)
        find = find_roi if self.is_test else find_reference
        return find(wanted, self.drawn, self.names)

    def structure(self, wanted: str) -> Structure | None:
        """An ROI, a whole of parts or an expression, under real names. None if missing or empty."""
        if name := self.roi_named(wanted):
            return self.drawn.get(name)
        made = derive(wanted, self.operands(wanted), self.names)
        return made if made and made.volume_cc else None

    def operands(self, expression: str) -> StructureSet:
        """The ROIs that `expression` may use."""
        if not self.is_test and not self.names.is_automatic(expression):
            return reference_set(self.drawn, self.names)
        if isinstance(self.drawn, PatternSet) and not self.can_make(expression):
            stems = {name: stem for stem, name in self.drawn.stems.items()}
            return StructureSet([replace(each, name=stems[each.name]) for each in self.drawn])
        return self.drawn

    def can_make(self, expression: str) -> bool:
        with suppress(InputError):
            return parse(expression, self.drawn.names, self.names) is not None
        return False


@dataclass(frozen=True, kw_only=True)
class Matched:
    organs: Organs
    real_names: dict[str, str]
    """By the protocol's names."""
    ambiguous: dict[str, str] = field(default_factory=dict)
    """Organs that are only reported, and that several ROIs could be; with the message."""
    unused: list[str] = field(default_factory=list)
    """The other ROIs that could have served."""
    automatic: list[str] = field(default_factory=list)
    """Another tool's ROIs, which the rule for a reference passes over."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """What serves for each organ that is not drawn itself."""
    by_hand: list[str] = field(default_factory=list)
    """The organs whose ROIs the user named."""
    borrowed: list[str] = field(default_factory=list)
    """Of a test: the organs that are the reference's own."""

    @property
    def warnings(self) -> list[str]:
        return [
            f"No {organ} is drawn, so {self.real_names[organ]} stands in for it."
            for organ in self.stand_ins
            if organ in self.organs
        ]


def given_names(pairs: NamePairs, option: str) -> dict[str, str]:
    """What the user has named by hand, by organ."""
    given = {}
    for pair in pairs:
        if not pair.left or not pair.right:
            raise InputError(
                f"'{pair.left or pair.right}' of {option} lacks a name. Give an organ and its ROI.",
                code=Code.BAD_OPTION,
            )
        given[pair.left] = pair.right
    return given


def given_for_test(rois: NamePairs, test_rois: NamePairs, test: Contoured) -> dict[str, str]:
    """`rois` also apply to the test, where it has ROIs of those names. `test_rois` win."""
    own = given_names(test_rois, "`test_rois`")
    stems = test.drawn.stems if isinstance(test.drawn, PatternSet) else {}
    shared = {}
    for organ, wanted in given_names(rois, "`rois`").items():
        if test.names.find(organ, list(own)):
            continue
        if wanted in test.drawn.names or wanted in stems:
            shared[organ] = wanted
        elif looks_derived(wanted):
            with suppress(InputError):
                parse(wanted, test.operands(wanted).names, test.names)
                shared[organ] = wanted
    return shared | own


def with_organs_of_limits(protocol: Protocol, site: Site) -> Protocol:
    """A plan also reports whatever a site's own limits name, so that they are judged."""
    if not site.has_own_limits:
        return protocol
    known = [*protocol.nameable, EXTERNAL]
    further = [
        organ
        for organ in site.limits.by_organ
        if not any(real_name(organ, [name], site.names) for name in known)
    ]
    return replace(protocol, reported=[*protocol.reported, *further])


def match_organs(
    contours: Contoured, protocol: Protocol, given: dict[str, str], may_lack: Collection[str] = ()
) -> Matched:
    """`given` has the ROIs that were named by hand. The planner makes the derived structures.

    A set without a target is refused, unless that is among `may_lack`.
    """
    drawn, names = contours.drawn, contours.names
    usable = replace(contours, drawn=only(drawn, {each.name for each in drawn}))
    by_hand = {}
    for typed, wanted in given.items():
        organ = _organ_meant(typed, protocol, names)
        with _naming_the_remedy(organ, contours):
            by_hand[organ] = _given_structure(wanted, contours)
    organs: Organs = {}
    real_names, ambiguous, stand_ins = {}, {}, {}

    def add(organ: str, structure: Structure, index: int) -> None:
        organs[organ] = replace(structure, name=organ, colour=default_colour(organ, index))
        real_names[organ] = structure.name

    ptvs = [name for name in protocol.targets if protocol.use_drawn_ptv or name in by_hand]
    for index, organ in enumerate(dict.fromkeys([*ptvs, *protocol.structures, *by_hand, EXTERNAL])):
        needed = [*ptvs, *targets_in(organs, protocol).values(), *protocol.spared]
        structure = by_hand.get(organ)
        try:
            with _naming_the_remedy(organ, contours):
                structure = structure or _found(organ, usable, protocol, by_hand)
                # A stand-in is not worth making for a target whose PTV is drawn.
                if (
                    not structure
                    and organ in needed
                    and (other := _stand_in(organ, usable, protocol))
                ):
                    stand_ins[organ], structure = other, usable.structure(spelt_out(other, usable))
        except InputError as error:
            if organ in may_lack and error.code is Code.NO_SUCH_STRUCTURE:
                continue
            if organ in needed and organ not in protocol.optional:
                raise
            ambiguous[organ] = str(error)
        if structure:
            add(organ, structure, index)
    for ptv, target in targets_in(organs, protocol).items():
        if target not in organs and target not in may_lack:
            wanted = f"{ptv} or {target}" if protocol.use_drawn_ptv else target
            raise InputError(
                f"No {wanted} is drawn, only {', '.join(usable.drawn.names) or 'nothing'}. "
                f"Name its ROI with {contours.option}.",
                code=Code.NO_TARGET,
            )
    used = _rois_used(list(real_names.values()), usable.drawn.names, names)
    candidates = usable.operands("")
    spare = only(candidates, set(candidates.names) - used)
    for name in _further_operands(protocol, list(organs), spare.names, names):
        add(name, spare[name], len(organs))
    left = [each.name for each in drawn if each.name not in used | set(organs)]
    automatic = [] if contours.is_test else passed_over(drawn, names)
    return Matched(
        organs=organs,
        real_names=real_names,
        ambiguous=ambiguous,
        unused=[name for name in left if name not in automatic],
        automatic=[name for name in left if name in automatic],
        stand_ins=stand_ins,
        by_hand=list(by_hand),
    )


def targets_in(organs: Collection[str], protocol: Protocol) -> dict[str, str]:
    """For each PTV, the contour that decides it: itself where it is drawn, and else its target."""
    return {ptv: ptv if ptv in organs else each.target for ptv, each in protocol.targets.items()}


def roi_for(organ: str, contours: Contoured, protocol: Protocol) -> str | None:
    """The real name or expression that would serve for an organ. It needs only the ROIs' names."""
    if organ in protocol.targets and not protocol.use_drawn_ptv:
        return None
    with suppress(InputError):  # several could be it
        wanted = organ if _can_be_had(organ, contours) else _stand_in(organ, contours, protocol)
        if wanted:
            wanted = spelt_out(wanted, contours)
            made = parse(wanted, contours.operands(wanted).names, contours.names)
            return contours.roi_named(wanted) or (made.text if made else None)
    return None


def _can_be_had(wanted: str, contours: Contoured) -> bool:
    wanted = spelt_out(wanted, contours)
    return bool(contours.roi_named(wanted)) or contours.can_make(wanted)


def _stand_in(organ: str, contours: Contoured, protocol: Protocol) -> str | None:
    return next((s for s in protocol.stand_ins.get(organ, []) if _can_be_had(s, contours)), None)


def spelt_out(wanted: str, contours: Contoured) -> str:
    """A bare GTV, CTV or PTV stands for the set's only one, such as PTV-1."""
    kind = first_word(wanted)
    is_bare = kind == wanted.casefold() and organ_named(wanted, contours.names).is_target
    if not is_bare or contours.roi_named(wanted):
        return wanted
    rois = contours.operands("").names
    fitting = [name for name in rois if first_word(name) == kind]
    return only_one(wanted, fitting) if fitting else wanted


def _organ_meant(typed: str, protocol: Protocol, names: Names) -> str:
    known = [*protocol.nameable, *protocol.derived, EXTERNAL]
    if organ := real_name(typed, known, names):
        return organ
    is_operand = any(typed.casefold() in each.casefold() for each in protocol.formulas.values())
    if is_operand:
        return typed
    raise InputError(
        f"The protocol has no organ '{typed}', only: {', '.join(dict.fromkeys(known))}.",
        code=Code.NO_SUCH_STRUCTURE,
    )


def _given_structure(wanted: str, contours: Contoured) -> Structure:
    if structure := contours.structure(wanted):
        return structure
    if contours.roi_named(wanted) or looks_derived(wanted):
        message = f"'{wanted}' encloses no volume."
    else:
        listing = ", ".join(contours.drawn.names)
        message = f"No structure matches '{wanted}'. The set holds: {listing}."
    raise InputError(message, code=Code.NO_SUCH_STRUCTURE)


@contextmanager
def _naming_the_remedy(organ: str, contours: Contoured) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        remedy = f"Name the ROI for {organ} with {contours.option}."
        raise InputError(f"{error} {remedy}", code=error.code) from error


def _found(
    organ: str, contours: Contoured, protocol: Protocol, by_hand: Organs
) -> Structure | None:
    """Of the derived structures, only targets are made here: the others may need a PTV."""
    if organ in protocol.sources and organ in protocol.formulas:
        formula = protocol.formulas[organ]
        if by_hand:
            named = [replace(structure, name=name) for name, structure in by_hand.items()]
            others = [each for each in contours.operands(formula) if each.name not in by_hand]
            contours = replace(contours, drawn=StructureSet(named + others))
        return contours.structure(formula)
    if organ in protocol.derived:
        return None
    if organ in protocol.formulas:  # A real ROI of that name wins over the expression.
        return contours.drawn.get(contours.roi_named(organ))
    return contours.structure(spelt_out(organ, contours))


def _rois_used(texts: list[str], rois: list[str], names: Names) -> set[str]:
    """Each text is a real name, or an expression in real names."""
    used = set(texts)
    for text in used - set(rois):
        with suppress(InputError):
            if expression := parse(text, rois, names):
                used.update(rois_in(expression))
    return used


def _further_operands(
    protocol: Protocol, organs: list[str], spare: list[str], names: Names
) -> list[str]:
    """The `spare` ROIs that the protocol's expressions need. Their PTVs are always the plan's."""
    known, further = [*organs, *protocol.targets], []
    spare = [name for name in spare if name not in known]
    spare = [name for name in spare if not any(names.find(ptv, [name]) for ptv in protocol.targets)]
    for name, formula in protocol.formulas.items():
        if name not in known:
            try:
                expression = parse(formula, known + spare, names)
            except InputError as error:
                if error.code is not Code.NO_SUCH_STRUCTURE:
                    raise
                continue
            operands = rois_in(expression) if expression else [names.find(formula, spare)]
            further += [each for each in operands if each and each in spare]
            known.append(name)
    return list(dict.fromkeys(further))
