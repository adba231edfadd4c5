"""What `comoment pca` prints: the variances and the loadings."""

from comoment.cli.terminal import heading, print_account, print_table, say
from comoment.plurals import counted
from comoment.present.focus import largest
from comoment.present.wording import fixed, how_chosen, number, percent
from comoment.workflow.reduction import Reduction

_MOST_VARIANCES, _MOST_COMPONENTS, _MOST_FEATURES = 20, 6, 20


def print_reduction(found: Reduction) -> None:
    print_account(found.account)
    _print_variances(found)
    _print_loadings(found)


def _print_variances(found: Reduction) -> None:
    k, shares = found.model.k, found.spectrum / found.total_variance
    cumulative = shares.cumsum()
    heading(f"{found.method} of the {'standardised' if found.standardized else 'unscaled'} columns")
    shown = sorted({*range(min(len(shares), max(k + 2, 10), _MOST_VARIANCES)), k - 1})
    rows = (
        [
            f"{found.model.prefix}{at + 1}",
            number(found.spectrum[at] ** 0.5),
            number(found.spectrum[at]),
            percent(shares[at]),
            percent(cumulative[at]),
            ("█" if at < k else "░") * round(12 * shares[at] / shares[0]),
        ]
        for at in shown
    )
    print_table(["component", "SD", "variance", "share", "cumulative", ""], rows, left=(0, 5))
    how = how_chosen(found.wanted)
    say(
        f"Kept {counted(k, 'component')}, {how}, with {percent(cumulative[k - 1])} of the variance."
    )


def _print_loadings(found: Reduction) -> None:
    if found.loadings is None:
        return
    axes, names = found.loadings[:, :_MOST_COMPONENTS], found.model.encoding.names
    strongest = sorted(largest(abs(axes).max(axis=1), _MOST_FEATURES))
    partial = len(strongest) < len(names) or axes.shape[1] < found.model.k
    heading("Largest loadings (--json has them all)" if partial else "Loadings")
    rows = ([names[at], *(fixed(value, 3) for value in axes[at])] for at in strongest)
    print_table(["column", *found.model.score_names[: axes.shape[1]]], rows)
