"""What `inspect` found, as a tree from each CT down to its doses."""

from rich.tree import Tree

from ..core.errors import printable
from ..report.tables import Record


def inventory_tree(record: Record, root_name: str) -> Tree:
    root, nodes = Tree(printable(root_name)), dict[tuple[str, str], Tree]()

    def add(kind: str, found: Record, text: str, *parents: str) -> Tree:
        known = (nodes.get((parent, found[f"{parent}_uid"])) for parent in parents)
        node = next(filter(None, known), root).add(printable(f"{text}: {found['path']}"))
        if found.get("uid"):
            nodes.setdefault((kind, found["uid"]), node)
        return node

    for ct in record["series"]:
        add("series", ct, f"CT '{ct['description']}', {_size(ct)}, {ct['patient_position']}")
    for drawn in record["structure_sets"]:
        link = f", linked by {drawn['linked_by']}" if drawn["linked_by"] else ""
        node = add("structure_set", drawn, f"Structures '{drawn['label']}'{link}", "series")
        for name, roi in drawn["rois"].items():
            node.add(name + _about_roi(name, roi))
    for plan in record["plans"]:
        add("plan", plan, f"Plan '{plan['label']}', {_course(plan)}", "structure_set")
    for dose in record["doses"]:
        kind = " ".join([dose["summation"], *map(str, dose["beams"])])
        add("dose", dose, f"Dose ({kind}, {dose['units']}), {_size(dose)}", "plan", "series")
    for image in record["images"]:
        add("image", image, f"Image, {_size(image)}")
    for kind, count in record["other_dicom"].items():
        root.add(f"Not used: {count} x {kind}")
    return root


def _size(found: Record) -> str:
    spacing = " x ".join(f"{size:.3g}" for size in found["spacing_mm"])
    return f"{' x '.join(map(str, found['size']))} voxels of {spacing} mm"


def _about_roi(name: str, roi: Record) -> str:
    standard = roi["standard_name"]
    match = (
        f" {'=' if roi['exact_match'] else '~'} {standard}" if standard not in (None, name) else ""
    )
    return match + (f" (skipped: {roi['reason']})" if roi["reason"] else "")


def _course(plan: Record) -> str:
    doses = " / ".join(f"{dose:g} Gy" for dose in plan["prescriptions_gy"]) or "no prescription"
    fractions = " + ".join(map(str, plan["fractions"])) or "no"
    return f"{doses}, {fractions} fraction(s), {sum(b['treats'] for b in plan['beams'])} beam(s)"
