"""Any analysis as a report."""

from comoment.present.report.description import description_document
from comoment.present.report.document import Document
from comoment.present.report.fit import fit_document
from comoment.present.report.page import framed, page
from comoment.present.report.reduction import reduction_document
from comoment.workflow.analysis import Analysis
from comoment.workflow.description import Description
from comoment.workflow.reduction import Reduction


def report_html(found: object, *, inline: bool = False) -> str:
    """A whole page or, with `inline`, a frame to put inside another."""
    return (framed if inline else page)(_document(found))


def _document(found: object) -> Document:
    match found:
        case Analysis():
            return fit_document(found)
        case Reduction():
            return reduction_document(found)
        case Description():
            return description_document(found)
    raise TypeError(f"there is no report for {type(found).__name__}")
