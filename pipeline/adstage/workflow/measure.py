"""One visit's job: `python -m adstage.workflow.measure OUTPUT`. It imports only what it needs."""

import sys
from pathlib import Path

from adstage.features.outputs import save
from adstage.features.visit import measure
from adstage.report.overlay import save_overlays
from adstage.study.atomic import write_text
from adstage.study.problems import StudyError
from adstage.workflow.plan import ORDER_FILE, Order


def measure_visit(output: Path) -> None:
    order = Order.model_validate_json(output.with_name(ORDER_FILE).read_bytes())
    visit = measure(order.scans, order.settings)
    save(visit, output.parent)
    save_overlays(visit, output.parent)
    # Last, because its presence says that the rest is whole.
    write_text(output, visit.measured.model_dump_json(indent=1))


if __name__ == "__main__":
    try:
        measure_visit(Path(sys.argv[1]))
    except StudyError as error:
        sys.exit(error.report())
