from .errors import InputError as InputError
from .errors import Notice as Notice
from .functions.statistics import correlation as correlation
from .functions.statistics import covariance as covariance
from .functions.statistics import design_matrix as design_matrix
from .functions.statistics import standardize as standardize
from .functions.statistics import summarize as summarize
from .summary.comoments import Summary as Summary
